//go:build faults

package faults

import (
	"fmt"
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// underLoad publishes at the plan's rate until work has returned and the plan's
// messages are accepted.
func (r *run) underLoad(work func()) {
	r.began = time.Now()
	var over atomic.Bool
	var publishers sync.WaitGroup
	for i, rate := range rates(r.flows, float64(r.messages)/r.duration.Seconds()) {
		f, every := r.flows[i], time.Duration(keys/rate*float64(time.Second))
		for key := range keys {
			publishers.Add(1)
			r.background.Go(func() {
				defer publishers.Done()
				r.publishKey(f, key, every, func() bool { return over.Load() && r.ledger.Totals().Accepted >= r.messages })
			})
		}
	}
	work()
	r.sleep(time.Until(r.began.Add(r.duration)))
	over.Store(true)
	r.awaitZero("publishing", func() int { return max(r.messages-r.ledger.Totals().Accepted, 0) })
	var stopped atomic.Bool
	r.background.Go(func() {
		publishers.Wait()
		stopped.Store(true)
	})
	r.await("the last publishes are confirmed", func() error { return unless(stopped.Load(), "a stream does not answer") })
}

// publishKey has one message under way at a time, so that the stream's order is
// that of the numbers. After an outage it catches up at twice the rate.
func (r *run) publishKey(f flow, key int, every time.Duration, enough func() bool) {
	due := r.began.Add(every * time.Duration(key) / keys)
	for next := due; r.ctx.Err() == nil && !enough(); {
		if wait := time.Until(next); wait > 0 {
			r.sleep(min(wait, time.Second))
			continue
		}
		m := r.ledger.Offer(f.name, key, time.Now())
		header := nats.Header{"Key": {strconv.Itoa(key)}, nats.MsgIdHdr: {fmt.Sprint(key, "-", m.Number)}}
		if r.publish(func(try int) *nats.Msg {
			m.Try = try
			return &nats.Msg{Subject: "load." + f.name, Header: header, Data: m.Payload()}
		}) {
			r.ledger.Accept(m)
		}
		due, next = due.Add(every), time.Now().Add(every/2)
		if due.After(next) {
			next = due
		}
	}
}

// publish tries until a stream confirms, and reports false if the run ended first.
func (r *run) publish(build func(try int) *nats.Msg) bool {
	for try := 0; ; try++ {
		ctx, cancel := r.call()
		_, err := r.js.PublishMsg(ctx, build(try))
		cancel()
		if err == nil || !r.sleep(250*time.Millisecond) {
			return err == nil
		}
	}
}

// awaitZero waits for as long as a count keeps falling, and fails the test if it sticks.
func (r *run) awaitZero(what string, count func() int) {
	for least := math.MaxInt; least > 0; {
		if err := r.poll(func() error {
			before := least
			least = min(least, count())
			return unless(least < before, "%d to go", least)
		}); err != nil {
			r.t.Errorf("%s has stalled for %v: %v", what, patience, err)
			return
		}
	}
}

func unless(fine bool, format string, args ...any) error {
	if fine {
		return nil
	}
	return fmt.Errorf(format, args...)
}
