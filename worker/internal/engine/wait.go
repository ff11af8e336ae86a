package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/receivers"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// unreadWait is the pause while acknowledgments that have arrived are being applied.
const unreadWait = 200 * time.Millisecond

// round is 0 for a first delivery and counts redrives.
func (t *task) round() int {
	if t.entry == nil {
		return 0
	}
	return t.entry.Redrives + 1
}

// waited reports whether the receiver has the message and was to acknowledge it.
func (t *task) waited() bool {
	return t.wait != nil && (t.wait.Value.Sent != nil || t.wait.Value.Answered())
}

func (s *Station) loadWait(t *task) error {
	awaits := s.Receiver.Ack == flows.AckApplication
	if mayWait := awaits || s.OldWaits && t.seen; !mayWait || t.msg.Notification != nil {
		return nil
	}
	t.wait = state.Blank[state.Wait](s.State, state.WaitKey(t.key))
	var err error
	// A first attempt need not look: if there is a wait after all, openWait's write
	// fails, and the message comes back as seen.
	if t.seen || t.attempt > 1 {
		err = s.persist("read a wait", t.wait.Reload)
	}
	if t.wait.Revision == 0 || t.wait.Value.Round != t.round() {
		t.wait.Value = state.Wait{Round: t.round(), Began: time.Now()}
	}
	if !awaits && !t.waited() {
		t.wait = nil
	}
	return err
}

// resumeWait reports true if the message was sent already.
func (s *Station) resumeWait(t *task) (next, bool) {
	if t.waited() {
		return s.judge(t), true
	}
	if t.wait == nil || !t.seen {
		return next{}, false
	}
	// A wake can reach a second holder just as the first completes the message.
	settled, err := s.settled(t)
	if err != nil {
		return s.giveUp(err), true
	}
	return next{kind: completed}, settled
}

// settled reports whether another holder has completed this round's wait.
func (s *Station) settled(t *task) (bool, error) {
	mark := s.settledMark(t)
	err := s.persist("read a wait", mark.Reload)
	return mark.Revision != 0, err
}

func (s *Station) settledMark(t *task) *state.Record[struct{}] {
	return state.Blank[struct{}](s.State, fmt.Sprintf("settled.%s.%d", t.key, t.wait.Value.Round))
}

func (s *Station) correlate(t *task) error {
	if t.wait == nil || s.Receiver.Correlate == nil {
		return nil
	}
	value, err := s.Receiver.Correlate.Sent.Text(&t.request.Scope)
	if err == nil {
		t.wait.Value.Match = queue.Hash(value)
	}
	return err
}

// openWait records the wait before the send, so that no acknowledgment is too early.
func (s *Station) openWait(t *task) error {
	if t.wait == nil {
		return nil
	}
	t.wait.Value.Timeout = s.Receiver.AckTimeout
	t.request.AckSubject, t.request.AckURL = s.Acks.Addresses(t.key, t.round())
	err := s.persist("record a wait", t.wait.Save)
	// Even a first delivery can be stale, if it sat in the socket of a stopped
	// process. The server repeats only what was published an ack wait ago.
	if err == nil && time.Since(t.msg.Published) > state.LeaseTime {
		err = s.dropIfSettled(t)
	}
	if err == nil {
		err = s.persist("record a wait", func(ctx context.Context) error { return s.Acks.Expect(ctx, t.key, &t.wait.Value) })
	}
	if broker.IsRefusal(err) {
		s.refused("record a wait", err)
		broker.Sleep(s.Pulling, time.Second)
	}
	return err
}

// dropIfSettled removes a wait that was written after another holder had
// completed the message, and then gives broker.ErrConflict.
func (s *Station) dropIfSettled(t *task) error {
	if settled, err := s.settled(t); err != nil || !settled {
		return err
	}
	return errors.Join(s.removeWait(t, func(*state.Wait) bool { return false }), broker.ErrConflict)
}

// beginWait notes that the receiver took the message.
func (s *Station) beginWait(t *task, r receivers.Result) next {
	sent, deadline := r.Record.Trimmed(), time.Now().Add(s.Receiver.AckTimeout)
	s.publish(t.event(flows.Waiting, r.Record), &t.msg)
	err := s.editWait(t, func(w *state.Wait) {
		w.Sent, w.Deadline, w.Wake = &sent, deadline, t.reply
		w.Subject, w.ConversationID = t.msg.Subject, t.request.ConversationID
		w.Conceal(r.Prints)
	})
	if err != nil {
		return s.giveUp(err)
	}
	return s.judge(t)
}

// editWait changes the wait, whatever acknowledgments come in between.
func (s *Station) editWait(t *task, edit func(*state.Wait)) error {
	for {
		edit(&t.wait.Value)
		err := s.insist("record a wait", func(ctx context.Context) error { return state.SaveWait(ctx, t.wait) })
		if !errors.Is(err, broker.ErrConflict) {
			return err
		}
		if err := s.reloadWait(t); err != nil {
			return err
		}
	}
}

// reloadWait gives broker.ErrConflict if another holder has closed the wait.
func (s *Station) reloadWait(t *task) error {
	err := s.persist("read a wait", t.wait.Reload)
	if err == nil && t.wait.Revision == 0 {
		return broker.ErrConflict
	}
	return err
}

// judge decides a wait by its acknowledgment or its deadline.
func (s *Station) judge(t *task) next {
	w := &t.wait.Value
	if !w.Answered() && !time.Now().Before(w.Deadline) {
		// An acknowledgment may have come in time while no worker ran.
		var unread bool
		err := s.persist("look for acknowledgments", func(ctx context.Context) (err error) {
			unread, err = s.Acks.Unread(ctx, t.key, w)
			return err
		})
		if err = errors.Join(err, s.reloadWait(t)); err != nil {
			return s.giveUp(err)
		}
		if unread && !w.Answered() {
			return next{kind: parked, after: unreadWait}
		}
	}
	sent := store.Attempt{Attempt: t.attempt, At: w.Began.UTC()}
	if w.Sent != nil {
		sent, t.attempt = *w.Sent, w.Sent.Attempt
	}
	reported := s.report(t)
	switch {
	case w.Status == state.Positive:
		return s.complete(t, &sent)
	case w.Status == state.Permanent:
		sent.Error = w.Detail
		return s.escalate(t, failure{Attempt: sent, Reason: flows.ReasonAckNegative})
	case !time.Now().Before(w.Deadline):
		sent.Error = "no acknowledgment within " + w.Timeout.String()
		return s.escalate(t, failure{Attempt: sent, Reason: flows.ReasonAckTimeout})
	case w.Wake != t.reply || len(reported) > 0:
		err := s.editWait(t, func(w *state.Wait) {
			w.Wake = t.reply
			w.Reports = slices.DeleteFunc(w.Reports, func(r state.Report) bool { return slices.ContainsFunc(reported, r.At.Equal) })
		})
		if err != nil {
			return s.giveUp(err)
		}
		return s.judge(t)
	}
	return next{kind: parked, after: time.Until(w.Deadline)}
}

// report publishes the events of transient acknowledgments, and returns their
// times. The holder does it because a notification needs the payload.
func (s *Station) report(t *task) (times []time.Time) {
	for _, r := range t.wait.Value.Reports {
		e := t.event(flows.Waiting, nil)
		e.At, e.Detail = r.At.UTC(), r.Detail
		s.publish(e, &t.msg)
		times = append(times, r.At)
	}
	return times
}
