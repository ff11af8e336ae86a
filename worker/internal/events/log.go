package events

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/layout"
)

// Log reads events back. The streams are bounded, so old ones may be gone.
type Log struct {
	Client *broker.Client
	Names  layout.Names
}

// Each visits the events of one type, oldest first, until visit returns false.
// The parts of k may be "*". What is not an event is passed over.
func (l Log) Each(ctx context.Context, t flows.EventType, k store.Key, visit func(*Event) bool) error {
	return l.Client.Each(ctx, l.Names.EventStream(t), l.Names.Event(t, k), func(m *broker.Stored) bool {
		var e Event
		return json.Unmarshal(m.Data, &e) != nil || visit(&e)
	})
}

// Timeline returns all events about a message, in time order. The flow and
// receiver of k may be "*".
func (l Log) Timeline(ctx context.Context, k store.Key) ([]*Event, error) {
	var all []*Event
	for _, t := range []flows.EventType{flows.Retried, flows.Waiting, flows.Escalated, flows.Completed, flows.Discarded} {
		err := l.Each(ctx, t, k, func(e *Event) bool {
			all = append(all, e)
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(all, func(a, b *Event) int { return a.At.Compare(b.At) })
	return all, nil
}

// LastFailed returns the latest retry event, or else a blank one.
func (l Log) LastFailed(ctx context.Context, k store.Key) (e Event, err error) {
	m, err := l.Client.Last(ctx, l.Names.EventStream(flows.Retried), l.Names.Event(flows.Retried, k))
	if errors.Is(err, broker.ErrNotFound) {
		return e, nil
	}
	if err == nil {
		_ = json.Unmarshal(m.Data, &e) // what is not an event counts as none
	}
	return e, err
}
