package dispatch

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/queue"
)

// Messages returns the dispatcher of a flow's published messages.
func Messages(keeper *pull.Keeper, bind pull.Bind, q *queue.Queue, f *flows.Flow, ids queue.IDs, log zerolog.Logger) *Dispatcher {
	round := unorderedRound
	if f.Order != nil {
		round = orderedRound
	}
	return newDispatcher(keeper, bind, q, f, messages{f, ids}, round, log)
}

// messages routes by `to`, `pick` and `order`.
type messages struct {
	flow *flows.Flow
	ids  queue.IDs
}

func (r messages) open(_ context.Context, m *stored) (*item, error) {
	it := &item{seq: m.seq, msg: queue.Message{
		ID: r.ids.Of(m.published, m.seq), Subject: m.Subject, Published: m.published, Header: m.Header, Data: m.Data, Again: m.again,
	}}
	var err error
	it.to, err = it.msg.Route(r.flow)
	// The engine picks again, and so escalates the message or reports it completed.
	if err != nil || (len(it.to) == 0 && r.flow.Events == flows.EventsAll) {
		it.to = []string{store.NoReceiver}
	}
	return it, nil
}

func (messages) copies(it *item, _ *position) []parcel {
	parcels := make([]parcel, len(it.to))
	for i, receiver := range it.to {
		parcels[i] = parcel{receiver, &it.msg}
	}
	return parcels
}

func (r messages) fanout() int                       { return len(r.flow.To) }
func (messages) due(*position) time.Time             { return time.Time{} }
func (messages) lapse(*position, time.Time) []parcel { return nil }
