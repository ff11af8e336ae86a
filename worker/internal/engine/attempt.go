package engine

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/events"
	"github.com/redrive-nats/redrive/worker/internal/receivers"
)

// prepare fills in what the receiver and the expressions see.
func (s *Station) prepare(t *task) {
	r := &t.request
	r.Scope = t.msg.Scope(s.Flow.Name)
	r.Receiver, r.Attempt, r.Edits = s.name, t.attempt, t.msg.Edits
	if t.msg.Notification == nil {
		r.OrderKey, r.ConversationID = t.msg.OrderKey, s.Flow.Conversation(&r.Scope)
		return
	}
	var e events.Event
	_ = json.Unmarshal(t.msg.Notification, &e) // a broken event still gets its notification
	r.Notification, r.NotificationID, r.NotificationAttempt = t.msg.Notification, t.msg.ID, t.attempt
	r.ID, r.Receiver, r.Attempt, r.ConversationID, r.Lenient = e.ID, e.Receiver, e.Attempts, e.ConversationID, true
	s.describe(&r.Scope, e.Type, e.About(), e.Error, e.Reason)
}

// describe adds what notifications and custom statuses see of a failure.
func (s *Station) describe(scope *flows.Scope, event flows.EventType, k store.Key, text string, reason flows.Reason) {
	scope.Event, scope.Error, scope.Reason = string(event), text, string(reason)
	if scope.URL = s.PublicURL; scope.URL != "" && k.ID != events.NoID {
		scope.URL += "/messages/" + k.String()
	}
}

// attempt sends the message once. It reports false if the attempt was not made,
// or was cut short by a stop or a lost lease, which is no failure of the message.
func (s *Station) attempt(t *task) (receivers.Result, bool) {
	ctx := s.Sending
	if t.lease != nil {
		ctx = t.lease
	}
	var r receivers.Result
	var began time.Time
	if err := errors.Join(s.checkOrderKey(t), s.correlate(t)); err != nil {
		r, began = permanent(flows.ReasonExpression, err), time.Now()
	} else {
		if s.openWait(t) != nil {
			return r, false
		}
		leave, err := s.watch(t)
		if err != nil {
			return r, false
		}
		r, began = s.send(ctx, t)
		leave()
		if r.Outcome == flows.Transient && (r.Unsent || ctx.Err() != nil) {
			_ = s.conceal(t, r) // fails only if the wait or the worker is gone
			return r, false
		}
	}
	took := time.Since(began)
	if r.Record != nil {
		r.Record.Attempt, r.Record.At, r.Record.DurationMS = t.attempt, began.UTC(), took.Milliseconds()
	}
	s.Meter.Attempted(r.Outcome, took)
	return r, true
}

// send returns the result and when the call began.
func (s *Station) send(ctx context.Context, t *task) (receivers.Result, time.Time) {
	began := time.Now()
	if ctx.Err() != nil {
		return receivers.Result{Outcome: flows.Transient}, began
	}
	if s.Sender == nil {
		return s.reroute(ctx, t), began
	}
	s.running.Add(1)
	defer s.running.Add(-1)
	return s.Sender.Send(ctx, &t.request), began
}

// checkOrderKey fails a message that is outside the lanes because its key cannot be computed.
func (s *Station) checkOrderKey(t *task) error {
	if s.Flow.Order == nil || t.msg.OrderKey != "" || t.msg.Notification != nil || s.Sender == nil {
		return nil
	}
	var err error
	t.request.OrderKey, err = s.Flow.Order.Key.Text(&t.request.Scope)
	return err
}

// reroute is the attempt at a message for which no receiver was picked. It fails
// as the pick did, until an edit or a new flow file mends that.
func (s *Station) reroute(ctx context.Context, t *task) receivers.Result {
	m := t.msg
	to, err := m.Route(s.Flow)
	if errors.Is(err, flows.ErrNoReceiver) {
		return permanent(flows.ReasonNoReceiver, err)
	}
	if err != nil {
		return permanent(flows.ReasonExpression, err)
	}
	batch := s.Queue.Batch()
	for _, receiver := range to {
		err = errors.Join(err, batch.Add(ctx, receiver, &m))
	}
	if err == nil {
		_, err = batch.Commit(ctx, nil)
	}
	if err != nil {
		return receivers.Result{Outcome: flows.Transient, Reason: flows.ReasonConnection, Record: &store.Attempt{Error: err.Error()}}
	}
	return receivers.Result{Outcome: flows.Delivered}
}

func permanent(reason flows.Reason, err error) receivers.Result {
	return receivers.Result{Outcome: flows.Permanent, Reason: reason, Record: &store.Attempt{Error: err.Error()}}
}
