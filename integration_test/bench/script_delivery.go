//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"
)

// deliver is the usual script: get the messages flowing, and account for them.
func (r *run) deliver() error { return r.do((*run).begin, (*run).account) }

func (r *run) begin() error {
	first, second := (*run).publish, (*run).startConsumers
	if r.Pace > 0 {
		first, second = second, first
	}
	return r.do((*run).startReceiver, (*run).createStreams, first, second)
}

func (r *run) account() error {
	t, err := r.finish()
	if err != nil {
		return err
	}
	if t.Repeats > 0 {
		return fmt.Errorf("%d messages came twice", t.Repeats)
	}
	if t.Healthy > 1 {
		r.figures[rate] = float64(t.Healthy-1) / t.Last.Sub(t.First).Seconds()
	}
	if r.Pace > 0 && r.FailEvery > 0 {
		r.figures[lateness] = ms(t.Lateness)
	} else if r.Pace > 0 {
		r.figures[latency] = ms(t.Latency)
	}
	return r.costs()
}

// finish waits until every message has arrived and has left its queue.
func (r *run) finish() (tally, error) {
	done := func(t tally) bool { return t.Done == r.deliveries() && t.Refused >= r.Parked }
	_, err := r.awaitTally(done)
	if err == nil && r.Existing == "" {
		_, err = r.awaitStream(flowStream, r.Parked)
	}
	if err == nil && strings.Contains(r.Receiver, archiveSubject) {
		_, err = r.awaitStream("ARCHIVE", r.Messages)
	}
	if err != nil {
		return tally{}, err
	}
	return r.awaitTally(done)
}

func (r *run) costs() (err error) {
	each := float64(r.Parked+r.deliveries()) * float64(time.Microsecond)
	r.figures[workerCPU] = float64(cpuTime(r.consumers)) / each
	r.figures[serverCPU] = float64(cpuTime(r.servers)-r.serverCPU) / each
	return r.noteMemory()
}

func (r *run) noteMemory() error {
	peak, err := peakMB(r.consumers[0].Process)
	if err == nil {
		r.figures[memory] = peak
	}
	return err
}

// deliverWatched loads the overview and the metrics once a second meanwhile.
func (r *run) deliverWatched() error {
	if err := r.begin(); err != nil {
		return err
	}
	look := func() error {
		_, pageErr := r.get(r.consumers[0].addr, "/")
		_, metricsErr := r.get(r.consumers[0].addr, "/metrics")
		return errors.Join(pageErr, metricsErr)
	}
	if err := look(); err != nil {
		return err
	}
	go func() {
		for r.sleep(time.Second) == nil {
			if err := look(); err != nil {
				r.fail(err)
			}
		}
	}()
	return r.account()
}

// stall watches the worker while the receiver answers nothing.
func (r *run) stall() error {
	if err := r.begin(); err != nil {
		return err
	}
	if _, err := r.awaitTally(func(t tally) bool { return t.Done >= concurrency }); err != nil {
		return err
	}
	if err := r.sleep(2 * time.Second); err != nil {
		return err
	}
	t, err := r.tally()
	if err != nil {
		return err
	}
	if t.Done != concurrency {
		return fmt.Errorf("%d attempts run at once, not %d", t.Done, concurrency)
	}
	if _, err := r.awaitStream(flowStream, r.Messages); err != nil {
		return err
	}
	return r.noteMemory()
}

// idle times a first start, watches the worker do nothing, and then proves with
// a message for each flow that it was listening.
func (r *run) idle() error {
	if err := r.startReceiver(); err != nil {
		return err
	}
	start := time.Now()
	if err := r.startConsumers(); err != nil {
		return err
	}
	readyIn, before := time.Since(start), cpuTime(r.consumers)
	span := time.Duration(min(max(10*r.bench.scale, 1), 10) * float64(time.Second))
	if err := r.sleep(span); err != nil {
		return err
	}
	used := cpuTime(r.consumers) - before
	if err := r.publish(); err != nil {
		return err
	}
	if _, err := r.finish(); err != nil {
		return err
	}
	r.figures[startTime], r.figures[idleCPU] = ms(readyIn), 100*used.Seconds()/span.Seconds()
	return nil
}

// failOver kills the node that leads both stream and consumer. Delivery has
// resumed once more messages have come than the worker can have held.
func (r *run) failOver() error {
	if err := r.do((*run).startReceiver, (*run).createStreams, (*run).publish); err != nil {
		return err
	}
	var leader *process
	if err := r.await(func() (err error) { leader, err = r.uniteLeaders(); return err }); err != nil {
		return err
	}
	if err := r.startConsumers(); err != nil {
		return err
	}
	before, err := r.awaitTally(func(t tally) bool { return t.Done >= r.Messages/4 })
	if err != nil {
		return err
	}
	resumed := before.Done + 4*concurrency
	if resumed > r.Messages {
		return errors.New("too few messages were left for the kill to interrupt them")
	}
	death := time.Now()
	leader.end(syscall.SIGKILL)
	if _, err := r.awaitTally(func(t tally) bool { return t.Done >= resumed }); err != nil {
		return err
	}
	pause := time.Since(death)
	if _, err := r.awaitTally(func(t tally) bool { return t.Done == r.Messages }); err != nil {
		return err
	}
	r.figures[resumeTime] = ms(pause)
	return nil
}

// uniteLeaders returns the node that leads the stream and its consumer, or asks
// the stream's leader to hand over to the consumer's.
func (r *run) uniteLeaders() (*process, error) {
	ctx, cancel := context.WithTimeout(r.ctx, 2*time.Second)
	defer cancel()
	s, err := r.js.Stream(ctx, flowStream)
	if err != nil {
		return nil, err
	}
	consumer := <-s.ListConsumers(ctx).Info()
	if consumer == nil || consumer.Cluster.Leader == "" || s.CachedInfo().Cluster.Leader == "" {
		return nil, errors.New("an election is under way")
	}
	leader := consumer.Cluster.Leader
	if leader == s.CachedInfo().Cluster.Leader {
		return r.servers[slices.Index([]string{serverName(0), serverName(1), serverName(2)}, leader)], nil
	}
	_, err = r.js.Conn().RequestWithContext(ctx, "$JS.API.STREAM.LEADER.STEPDOWN."+flowStream,
		fmt.Appendf(nil, `{"placement":{"preferred":%q}}`, leader))
	return nil, errors.Join(errors.New("stream and consumer have different leaders"), err)
}
