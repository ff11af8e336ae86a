package engine

import (
	"context"
	"errors"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/events"
	"github.com/redrive-nats/redrive/worker/internal/queue"
)

// announceWithin is the age after which a missing escalation is taken to have
// been purged, and is not published again.
const announceWithin = time.Hour

func (t *task) event(kind flows.EventType, record *store.Attempt) *events.Event {
	e := &events.Event{
		Type: kind, Flow: t.key.Flow, Receiver: t.key.Receiver, ID: t.key.ID,
		Subject: t.msg.Subject, Attempts: t.attempt, ConversationID: t.request.ConversationID,
	}
	if record != nil {
		trimmed := record.Trimmed()
		e.Attempt = &trimmed
	}
	if t.entry != nil {
		e.Bucket, e.Key = t.bucket, t.key.String()
	}
	return e
}

// publish stores an event, unless the server refuses it. Then the message goes
// on without: only settling messages can free a full disk.
func (s *Station) publish(e *events.Event, m *queue.Message) {
	if err := s.persistEvent(e, m); broker.IsRefusal(err) {
		s.log.Error().Err(err).Str("id", e.ID).Msg("the server refused a " + string(e.Type) + " event")
	}
}

func (s *Station) persistEvent(e *events.Event, m *queue.Message) error {
	return s.persist("publish an event", func(ctx context.Context) error { return s.Events.Publish(ctx, e, m) })
}

// announce publishes the escalation of a message whose entry exists.
func (s *Station) announce(t *task, e *store.Entry) next {
	if err := s.persistEvent(events.Of(flows.Escalated, s.Flow.Store.Bucket, e), &t.msg); err != nil {
		s.log.Error().Err(err).Str("key", t.key.String()).Msg("cannot publish an escalation; the message stays in its stream")
		return next{kind: parked, after: lookAgain(e.StoredAt)}
	}
	return s.endWait(t, e)
}

// announced reports whether a message's escalation event exists.
func (s *Station) announced(t *task) (bool, error) {
	names := s.State.Names
	err := s.persist("read the escalations", func(ctx context.Context) error {
		_, err := s.State.Client.Last(ctx, names.EventStream(flows.Escalated), names.Event(flows.Escalated, t.key))
		return err
	})
	if errors.Is(err, broker.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (s *Station) announceRedrive(t *task, e *store.Entry, failed *store.Attempt) next {
	s.log.Warn().Str("key", t.key.String()).Int("attempt", e.Attempts).Str("error", e.Error).Msg("redrive failed")
	event, record := events.Of(flows.Retried, t.bucket, e), failed.Trimmed()
	event.Attempt = &record
	// Whoever hears of the failure may ask for the next redrive at once.
	n := s.endWait(t, e)
	if n.kind == escalated {
		t.lease.release()
		s.publish(event, &t.msg)
	}
	return n
}

// ensureAnnounced publishes the escalation of a young entry if its writer has not,
// because it crashed or was refused. Once a redrive has deleted the entry, no one would.
func (s *Station) ensureAnnounced(t *task) error {
	if t.entry.Redrives > 0 || time.Since(t.entry.StoredAt) > announceWithin {
		return nil
	}
	if announced, err := s.announced(t); announced || err != nil {
		return err
	}
	return s.persistEvent(events.Of(flows.Escalated, t.bucket, t.entry), &t.msg)
}
