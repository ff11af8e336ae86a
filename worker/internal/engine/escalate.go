package engine

import (
	"context"
	"errors"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/events"
	"github.com/redrive-nats/redrive/worker/internal/timer"
)

// escalate stores a message, or updates its entry after a redrive. The order is
// always entry, event, ack: a crash in between leaves the message in its stream,
// and the next holder finds the entry and goes on from there.
func (s *Station) escalate(t *task, f failure) next {
	e, err := s.entryFor(t, f)
	if err != nil {
		return s.giveUp(err)
	}
	for backoff := (broker.Backoff{}); ; {
		switch err = s.write(t, e); {
		case err == nil && t.entry != nil:
			return s.announceRedrive(t, e, &f.Attempt)
		case err == nil:
			s.Meter.Escalated()
			s.log.Error().Str("key", t.key.String()).Int("attempts", e.Attempts).Str("error", e.Error).Msg("escalated")
			return s.announce(t, e)
		case errors.Is(err, store.ErrExists): // by a write that timed out, or by another holder
			return s.announce(t, e)
		case errors.Is(err, store.ErrChanged): // discarded meanwhile, which stands
			return s.endWait(t, nil)
		}
		s.Meter.StoreRefused()
		if t.entry != nil && broker.IsRefusal(err) && s.canLeave(t.entry, e) {
			s.log.Error().Err(err).Str("key", t.key.String()).Msg("the data store refuses an update, and the entry stays as it was")
			return s.announceRedrive(t, e, &f.Attempt)
		}
		s.log.Error().Err(err).Str("key", t.key.String()).Msg("the data store refuses a message, which stays in its stream")
		// With the failure on record, the slot is free and only the write is retried.
		if known := t.memo.Failure != nil; known || s.rememberFailure(t, f) == nil {
			return next{kind: parked, after: lookAgain(f.Attempt.At)}
		}
		if !backoff.Wait(s.Settling) {
			return s.giveUp(err)
		}
	}
}

// canLeave reports whether a failed redrive may end without its update. The entry
// is safe as it is, and in a full bucket only a later redrive can make room. But
// a timer must come back to the entry exactly if it would have after the update.
func (s *Station) canLeave(old, updated *store.Entry) bool {
	r := s.Flow.Redrive
	if r == nil || !r.Takes(old.Reason, old.Retryable, old.Redrives) {
		return true
	}
	return r.Takes(updated.Reason, updated.Retryable, old.Redrives) && timer.Revisit(s.Settling, s.State, old.Key) == nil
}

// lookAgain spaces the checks of something that has been amiss since a time.
func lookAgain(since time.Time) time.Duration {
	return min(max(time.Since(since)/10, time.Second), 30*time.Second)
}

func (s *Station) rememberFailure(t *task, f failure) error {
	f.Attempt = f.Attempt.Trimmed()
	err := t.remember(memo{Failure: &f})
	if err == nil {
		t.memo = memo{Failure: &f}
	}
	return err
}

func (s *Station) write(t *task, e *store.Entry) error {
	return s.persist("write to the data store", func(ctx context.Context) error {
		if t.entry != nil {
			return s.Store(t.bucket).Update(ctx, e)
		}
		return s.Store(s.Flow.Store.Bucket).Create(ctx, e)
	})
}

func (s *Station) entryFor(t *task, f failure) (*store.Entry, error) {
	var e store.Entry
	if t.entry != nil {
		e = *t.entry
		e.Redrives++
	} else {
		e = store.Entry{
			Key: t.key, Subject: t.msg.Subject, OrderKey: t.request.OrderKey, Notification: t.msg.Notification,
			PublishedAt: t.msg.Published.UTC(), StoredAt: time.Now().UTC(), Headers: t.msg.Header, Payload: t.msg.Data,
		}
		if t.msg.Edits > 0 {
			e.Payload, e.Edited, e.Edits = t.msg.Original, t.msg.Data, t.msg.Edits
		}
		if err := s.readHistory(&e, f.Attempt.Attempt); err != nil {
			return nil, err
		}
	}
	e.AddAttempt(f.Attempt)
	e.Attempts, e.Error, e.Reason, e.Retryable = f.Attempt.Attempt, f.Attempt.Error, f.Reason, f.Retryable
	e.ConversationID = t.request.ConversationID
	if t.msg.Notification == nil && s.Flow.Store.CustomStatus != nil {
		scope := t.msg.Scope(s.Flow.Name)
		scope.Receiver, scope.Attempt = s.name, e.Attempts
		s.describe(&scope, flows.Escalated, t.key, e.Error, e.Reason)
		e.CustomStatus = s.Flow.CustomStatus(&scope)
	}
	return &e, nil
}

// readHistory gives an entry the attempts before its last, which are its retry events.
func (s *Station) readHistory(e *store.Entry, last int) error {
	if last <= 1 {
		return nil
	}
	err := s.persist("read the event log", func(ctx context.Context) error {
		e.History = nil
		return s.history().Each(ctx, flows.Retried, e.Key, func(failed *events.Event) bool {
			if failed.Attempt != nil {
				e.AddAttempt(*failed.Attempt)
			}
			return true
		})
	})
	if broker.IsRefusal(err) {
		return nil // the payload matters more than its history
	}
	return err
}

func (s *Station) history() events.Log {
	return events.Log{Client: s.State.Client, Names: s.State.Names}
}

func (s *Station) getEntry(bucket string, k store.Key) (e *store.Entry, err error) {
	err = s.persist("read the data store", func(ctx context.Context) error {
		e, err = s.Store(bucket).Get(ctx, k)
		return err
	})
	return e, err
}
