package events

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/goccy/go-json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/store/jsapi"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/layout"
	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// Publisher publishes one flow's events.
type Publisher struct {
	names    layout.Names
	notices  *queue.Queue
	notifies []flows.EventType
}

// NewPublisher returns the publisher of a flow in the catalog.
func NewPublisher(s *state.State, f state.Flow, objects *store.Objects) *Publisher {
	notices := &queue.Queue{Queue: s.Names.NotifyQueue(f.Name), Client: s.Client, Objects: objects}
	return &Publisher{names: s.Names, notices: notices, notifies: f.Notifies}
}

// MessageOf is the message in an entry, as it would be sent now.
func MessageOf(e *store.Entry) *queue.Message {
	return &queue.Message{
		ID: e.ID, Subject: e.Subject, Published: e.PublishedAt, Header: e.Headers, Data: e.Body(),
		OrderKey: e.OrderKey, Notification: e.Notification, Edits: e.Edits, Original: e.Payload,
	}
}

// Publish stores an event about m, which may be nil, and stamps it if At is
// zero. If the flow notifies of it, the event is queued together with m, so the
// notification keeps the payload whatever becomes of the message.
//
// After an error it may be called again with the same event, which is then
// still stored once. An escalation is stored once per entry, whoever publishes it.
func (p *Publisher) Publish(ctx context.Context, e *Event, m *queue.Message) error {
	if e.At.IsZero() {
		e.At = time.Now().UTC()
	}
	data, err := p.encode(e)
	if err != nil {
		return err
	}
	msg := &nats.Msg{Subject: p.names.Event(e.Type, e.About()), Data: data}
	if e.Type == flows.Escalated {
		msg.Header = jsapi.Replace(0)
	} else {
		msg.Header = nats.Header{jetstream.MsgIDHeader: {e.identity()}}
	}
	if _, err := p.notices.Client.Publish(ctx, msg); err != nil && !errors.Is(err, broker.ErrConflict) {
		return err
	}
	// A notification's own events cause no further one.
	if !slices.Contains(p.notifies, e.Type) || (m != nil && m.Notification != nil) {
		return nil
	}
	return p.notify(ctx, e, data, m)
}

// encode leaves the attempt out if the event would not fit a small max_payload.
func (p *Publisher) encode(e *Event) ([]byte, error) {
	data, err := json.Marshal(e)
	if err == nil && e.Attempt != nil && int64(len(data)+512) > p.notices.Client.NC.MaxPayload() {
		bare := *e
		bare.Attempt = nil
		return json.Marshal(bare)
	}
	return data, err
}

func (p *Publisher) notify(ctx context.Context, e *Event, data []byte, m *queue.Message) error {
	notice := queue.Message{ID: e.identity(), Published: e.At, Notification: data}
	if m != nil {
		notice.Subject, notice.Header, notice.Data = m.Subject, m.Header, m.Data
	}
	body, err := p.notices.Encode(ctx, store.NoReceiver, notice)
	if err != nil {
		return err
	}
	header := nats.Header{jetstream.MsgIDHeader: {notice.ID}}
	_, err = p.notices.Client.Publish(ctx, &nats.Msg{Subject: p.notices.Notices(), Header: header, Data: body})
	return err
}

// identity is the same for each publish of one event, and is a valid id.
func (e *Event) identity() string {
	id := e.ID + "_" + e.Receiver + "_" + string(e.Type)
	switch {
	case e.Type == flows.Escalated, e.Type == flows.Completed, e.Type == flows.Discarded:
		return id
	case e.Key != "" && e.Attempt != nil: // in a full bucket, a redrive's number repeats
		return id + strconv.Itoa(e.Attempts) + "_" + strconv.FormatInt(e.Attempt.At.UnixNano(), 36)
	case e.Type == flows.Retried, e.Type == flows.Waiting && e.Attempt != nil:
		return id + strconv.Itoa(e.Attempts)
	default:
		return id + strconv.FormatInt(e.At.UnixNano(), 36) + "_" + e.Flow
	}
}
