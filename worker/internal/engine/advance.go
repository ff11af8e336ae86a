package engine

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/receivers"
)

// advance takes a task as far as it can go now. It first finishes what an earlier
// holder decided, and makes an attempt only if nothing was.
func (s *Station) advance(t *task) next {
	s.prepare(t)
	if n, ok := s.resume(t); ok {
		return n
	}
	ok, probe := s.admit()
	if !ok {
		return next{kind: untried}
	}
	result, made := s.attempt(t)
	if !made {
		return next{kind: untried}
	}
	s.observe(t, result)
	if probe && result.Outcome == flows.Transient {
		return s.endTry(t, result, func() next { return next{kind: probed} })
	}
	return s.conclude(t, result)
}

// resume reports true if the task needs no attempt.
func (s *Station) resume(t *task) (next, bool) {
	if err := s.loadWait(t); err != nil {
		return s.giveUp(err), true
	}
	if t.seen && t.entry == nil {
		switch e, err := s.getEntry(s.Flow.Store.Bucket, t.key); {
		case err == nil:
			return s.announce(t, e), true
		case !errors.Is(err, store.ErrNotFound):
			return s.giveUp(err), true
		}
		// Its entry may have been redriven or discarded before the ack came through.
		if announced, err := s.announced(t); err != nil {
			return s.giveUp(err), true
		} else if announced {
			return s.endWait(t, nil), true
		}
	}
	switch {
	case t.memo.Failure != nil:
		return s.escalate(t, *t.memo.Failure), true
	case t.memo.Strikes >= maxStrikes:
		return s.escalate(t, crashed(t)), true
	}
	return s.resumeWait(t)
}

// conclude acts on the verdict of an attempt.
func (s *Station) conclude(t *task, r receivers.Result) next {
	verdict := t.request.Policy(&s.Flow.Retry).Verdict(r.Outcome, t.attempt, r.RetryAfter, rand.Float64())
	switch {
	case verdict.Action == flows.Complete:
		return s.complete(t, r.Record)
	case verdict.Action == flows.Wait:
		return s.beginWait(t, r)
	case verdict.Action == flows.RetryLater && t.entry == nil: // a redrive is one attempt
		return s.endTry(t, r, func() next { return s.retryLater(t, r, verdict.Delay) })
	default:
		return s.escalate(t, failure{Attempt: *r.Record, Reason: r.Reason, Retryable: r.Outcome == flows.Transient})
	}
}

func (s *Station) retryLater(t *task, r receivers.Result, delay time.Duration) next {
	due := time.Now().Add(delay)
	s.log.Warn().Str("id", t.key.ID).Int("attempt", t.attempt).Str("error", r.Record.Error).
		Stringer("retry_in", delay.Round(time.Millisecond)).Msg("attempt failed")
	e := t.event(flows.Retried, r.Record)
	e.Error, e.Reason, e.RetryAt = r.Record.Error, r.Reason, due.UTC()
	s.publish(e, &t.msg)
	return next{kind: retry, after: time.Until(due)}
}

// complete ends a task that succeeded. A first attempt touches no other state.
func (s *Station) complete(t *task, record *store.Attempt) next {
	if t.entry != nil {
		err := s.persist("delete an entry", func(ctx context.Context) error { return s.Store(t.bucket).Delete(ctx, t.entry) })
		if err != nil && !errors.Is(err, store.ErrChanged) {
			return s.giveUp(err)
		}
		defer s.wakeLane(t.entry.OrderKey)
	}
	if t.attempt > 1 || t.waited() || s.Flow.Events == flows.EventsAll {
		s.publish(t.event(flows.Completed, record), &t.msg)
	}
	if err := s.closeWait(t); err != nil {
		return s.giveUp(err)
	}
	s.Meter.Completed(t.msg.Published)
	return next{kind: completed}
}
