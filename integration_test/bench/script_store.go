//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// escalate fails a whole backlog, and times it from the first entry to the last event.
func (r *run) escalate() error {
	if err := r.begin(); err != nil {
		return err
	}
	t, err := r.awaitTally(func(t tally) bool { return t.Refused == r.Messages })
	if err != nil {
		return err
	}
	events, eventsErr := r.awaitStream(escalations, r.Messages)
	entries, entriesErr := r.awaitStream(bucket, r.Messages)
	_, err = r.awaitStream(flowStream, 0)
	if err := errors.Join(eventsErr, entriesErr, err); err != nil {
		return err
	}
	if t.Done > 0 {
		return fmt.Errorf("%d messages were tried twice", t.Done)
	}
	took := events.LastTime.Sub(entries.FirstTime)
	r.figures[storeRate], r.figures[storeTime] = float64(r.Messages)/took.Seconds(), ms(took)
	return r.costs()
}

// escalateUnheard has a mail server that takes connections and never speaks.
func (r *run) escalateUnheard() error {
	mail, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	context.AfterFunc(r.ctx, func() { _ = mail.Close() })
	r.env = []string{"REDRIVE_SMTP_URL=smtp://" + mail.Addr().String(), "REDRIVE_SMTP_FROM=redrive@example.com"}
	if err := r.escalate(); err != nil {
		return err
	}
	call, err := mail.Accept()
	if err != nil {
		clear(r.figures)
		return fmt.Errorf("the worker never called the mail server: %w", err)
	}
	return call.Close()
}

// retryAll times the command, at a receiver that takes each message the second time.
func (r *run) retryAll() error {
	if err := r.escalate(); err != nil {
		return err
	}
	r.restartProfiles()
	start := time.Now()
	if err := r.redriveAll(); err != nil {
		return err
	}
	took := time.Since(start)
	t, err := r.finish()
	if _, emptyErr := r.awaitStream(bucket, 0); err != nil || emptyErr != nil {
		return errors.Join(err, emptyErr)
	}
	if t.Repeats > 0 {
		return fmt.Errorf("%d entries were redriven twice", t.Repeats)
	}
	r.figures[rate], r.figures[retryTime] = float64(r.Messages)/took.Seconds(), ms(took)
	return nil
}

func (r *run) redriveAll() error {
	if !r.isRedrive() {
		return redriveLoop(r.ctx, r.plan, r.js)
	}
	_, _, err := r.operate("", "retry", "--all")
	return err
}

// inspect has the worker fill the bucket, and then times each way to look into
// it. One that fails costs only its own figure.
func (r *run) inspect() error {
	if err := r.escalate(); err != nil {
		return err
	}
	r.restartProfiles()
	// The pages come last: the overview starts a scan in the background.
	return errors.Join(r.timeStatus(), r.timeShow(), r.timeFirstRow(), r.timeScan(), r.timeGroup(),
		r.timePage(overviewTime, "/"), r.timePage(pageTime, "/messages"))
}

func (r *run) note(m metric, value float64, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", m.name, err)
	}
	r.figures[m] = value
	return nil
}

// operate runs an operator's command, whose output must hold a text. It returns
// the time taken and the peak memory in MB, as last seen.
func (r *run) operate(want string, args ...string) (took time.Duration, peak float64, err error) {
	var out bytes.Buffer
	cmd, start := r.command("", args...), time.Now()
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Start(); err != nil {
		return 0, 0, err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for {
		now, _ := peakMB(cmd.Process) // zero once it has ended
		peak = max(peak, now)
		select {
		case <-time.After(pollEvery / 2):
		case err := <-ended:
			if err != nil || !strings.Contains(strings.ReplaceAll(out.String(), ",", ""), want) {
				return 0, 0, errors.Join(err, fmt.Errorf("redrive %v should succeed and print %q, and printed: %.500s", args, want, &out))
			}
			return time.Since(start), peak, nil
		}
	}
}

func (r *run) timeStatus() error {
	took, _, err := r.operate(strconv.Itoa(r.Messages), "status")
	return r.note(statusTime, ms(took), err)
}

// timeShow asks for the newest entry by its bare id, the form that needs a search.
func (r *run) timeShow() error {
	s, err := r.js.Stream(r.ctx, bucket)
	if err != nil {
		return err
	}
	last, err := s.GetMsg(r.ctx, s.CachedInfo().State.LastSeq)
	if err != nil {
		return err
	}
	took, _, err := r.operate("503", "show", last.Subject[strings.LastIndexByte(last.Subject, '.')+1:])
	return r.note(showTime, ms(took), err)
}

func (r *run) timeFirstRow() error {
	cmd, start := r.command("", "list"), time.Now()
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if strings.Contains(lines.Text(), firstFlow) {
			return r.note(firstRowTime, ms(time.Since(start)), nil)
		}
	}
	return errors.New("redrive list printed no entry")
}

func (r *run) timePage(m metric, path string) error {
	start := time.Now()
	page, err := r.get(r.consumers[0].addr, path)
	if err == nil && !bytes.Contains(page, []byte(firstFlow)) {
		err = errors.New("the page does not name the flow")
	}
	return r.note(m, ms(time.Since(start)), err)
}

func (r *run) timeGroup() error {
	took, peak, err := r.operate(strconv.Itoa(r.Messages), "list", "--group")
	if err == nil {
		r.figures[groupRate], r.figures[groupMemory] = float64(r.Messages)/took.Seconds(), peak
	}
	return r.note(groupTime, ms(took), err)
}

// timeScan reads every value through an ordered push consumer, and only counts.
func (r *run) timeScan() error {
	js, err := r.js.Conn().JetStream()
	if err != nil {
		return err
	}
	start, left, done := time.Now(), r.Messages, make(chan struct{})
	sub, err := js.Subscribe("$KV.redrive.>", func(*nats.Msg) {
		if left--; left == 0 {
			close(done)
		}
	}, nats.OrderedConsumer())
	if err != nil {
		return err
	}
	select {
	case <-done:
	case <-r.ctx.Done():
	}
	took := time.Since(start)
	return r.note(scanRate, float64(r.Messages)/took.Seconds(), errors.Join(context.Cause(r.ctx), sub.Unsubscribe()))
}
