package engine

import (
	"context"
	"errors"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/receivers"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// settledFor is how long a duplicate delivery of a completed wait is recognised.
const settledFor = 2 * time.Minute

// endTry goes on with then after a failed attempt, unless an acknowledgment has
// overtaken the failure. After a timeout the wait stays open: the receiver may
// have the message and acknowledge it before the retry.
func (s *Station) endTry(t *task, r receivers.Result, then func() next) next {
	if t.wait == nil {
		return then()
	}
	var err error
	if r.Reason != flows.ReasonTimeout {
		err = s.removeWait(t, (*state.Wait).Answered)
	}
	if err == nil {
		err = s.conceal(t, r)
	}
	switch {
	case err != nil:
		return s.giveUp(err)
	case t.wait.Value.Answered() && t.wait.Revision != 0:
		return s.judge(t)
	}
	return then()
}

// conceal gives a wait that outlives a failed attempt the prints of its secrets.
func (s *Station) conceal(t *task, r receivers.Result) error {
	if len(r.Prints) == 0 || t.wait == nil || t.wait.Revision == 0 {
		return nil
	}
	return s.editWait(t, func(w *state.Wait) { w.Conceal(r.Prints) })
}

// closeWait removes the wait of a completed message.
func (s *Station) closeWait(t *task) error {
	if t.wait == nil {
		return nil
	}
	if t.waited() {
		mark := s.settledMark(t)
		err := s.persist("record a wait", func(ctx context.Context) error { return mark.SaveFor(ctx, settledFor) })
		if err != nil && !isAnswer(err) {
			return err
		}
	}
	if err := s.persist("remove a wait", func(ctx context.Context) error { return s.Acks.Forget(ctx, t.key, &t.wait.Value) }); err != nil {
		return err
	}
	return s.removeWait(t, func(*state.Wait) bool { return false })
}

// endWait removes the wait of a message whose entry e is written, or is nil
// because it was discarded. From then on a positive acknowledgment removes the
// entry by itself. One that came in between completes the message here.
func (s *Station) endWait(t *task, e *store.Entry) next {
	if t.wait == nil {
		return next{kind: escalated}
	}
	if err := s.removeWait(t, func(w *state.Wait) bool { return e != nil && w.Status == state.Positive }); err != nil {
		return s.giveUp(err)
	}
	if t.wait.Revision == 0 {
		return next{kind: escalated}
	}
	if t.entry == nil {
		t.bucket = s.Flow.Store.Bucket
	}
	current, err := s.getEntry(t.bucket, t.key)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return s.giveUp(err)
	}
	t.entry, t.attempt = current, e.Attempts
	return s.complete(t, t.wait.Value.Sent)
}

// removeWait deletes the wait, unless keep holds for its latest value.
func (s *Station) removeWait(t *task, keep func(*state.Wait) bool) error {
	for !keep(&t.wait.Value) {
		err := s.persist("remove a wait", t.wait.Remove)
		if !errors.Is(err, broker.ErrConflict) {
			return err
		}
		if err := s.persist("read a wait", t.wait.Reload); err != nil {
			return err
		}
	}
	return nil
}
