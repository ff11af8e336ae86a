package queue

import (
	"context"
	"fmt"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/layout"
)

// headerRoom is what the headers of a batch need beside a message's encoding.
const headerRoom = 512

// Queue is one flow's queue of messages or of notifications.
type Queue struct {
	layout.Queue
	Client *broker.Client
	// Objects is where messages that are too large get parked.
	Objects *store.Objects
}

// Encode returns the encoding of a message for a receiver. One that would
// exceed the server's limit is parked, and a pointer to it is encoded instead.
func (q *Queue) Encode(ctx context.Context, receiver string, m Message) ([]byte, error) {
	m.Object = ""
	whole := m.Append(make([]byte, 0, len(m.Data)+len(m.Notification)+128))
	if len(whole) <= q.room() {
		return whole, nil
	}
	pointer := Message{ID: m.ID, Object: "copy." + store.Key{Flow: q.Flow, Receiver: receiver, ID: m.ID}.String()}
	if err := q.Objects.Put(ctx, pointer.Object, whole); err != nil {
		return nil, fmt.Errorf("park a large message: %w", err)
	}
	return pointer.Append(nil), nil
}

// Resolve replaces a pointer by the message that it points to.
func (q *Queue) Resolve(ctx context.Context, m *Message) error {
	if m.Object == "" {
		return nil
	}
	data, err := q.Objects.Get(ctx, m.Object)
	if err != nil {
		return fmt.Errorf("read the parked message %s: %w", m.Object, err)
	}
	whole, _, err := Decode(data)
	if err == nil {
		whole.Object = m.Object
		*m = whole
	}
	return err
}

func (q *Queue) room() int { return int(q.Client.NC.MaxPayload()) - headerRoom }
