package admin

import (
	"context"
	"errors"
	"slices"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/layout"
	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// load is what a consumer has before it.
type load struct {
	pending, unacked int
	atCeiling        bool
}

func (l load) total() int { return l.pending + l.unacked }

// load is zero for a stream or consumer that does not exist.
func (a *Admin) load(ctx context.Context, c layout.Consumer) (load, error) {
	stream, err := a.client.JS.Stream(ctx, c.Stream)
	if err != nil {
		return load{}, unlessMissing(err)
	}
	info, err := c.Find(ctx, stream)
	if err != nil {
		return load{}, unlessMissing(err)
	}
	limit := info.Config.MaxAckPending
	return load{int(info.NumPending), info.NumAckPending, limit > 0 && info.NumAckPending >= limit}, nil
}

func unlessMissing(err error) error {
	if isMissing(err) {
		return nil
	}
	return err
}

// countWork fills in the messages that are not entries.
func (a *Admin) countWork(ctx context.Context, f state.Flow, row *ReceiverStatus) error {
	tickets, ticketsErr := a.load(ctx, a.names.TicketConsumer(f.Name, row.Receiver))
	row.Redrives = tickets.total()
	var waitsErr error
	row.Waiting, waitsErr = a.state.Count(ctx, state.WaitKey(store.Key{Flow: f.Name, Receiver: row.Receiver, ID: "*"}))
	return errors.Join(
		ticketsErr, unlessMissing(waitsErr),
		a.countSource(ctx, f, row), a.countQueue(ctx, f, row), a.countNotifications(ctx, f, row),
	)
}

// countSource counts what is still in the stream that the flow reads. Until a
// message is copied, it counts for every receiver.
func (a *Admin) countSource(ctx context.Context, f state.Flow, row *ReceiverStatus) error {
	if !slices.Contains(f.To, row.Receiver) {
		return nil
	}
	source, err := a.load(ctx, a.names.FlowConsumer(f.Name, f.Stream, nil))
	if f.Dispatched {
		row.Backlog += source.total()
	} else {
		row.Backlog, row.InProgress, row.AtCeiling = source.pending, source.unacked, source.atCeiling
	}
	return err
}

// countQueue counts the copies. What the consumer has unacked is in progress,
// except for the ticket of each blocked lane.
func (a *Admin) countQueue(ctx context.Context, f state.Flow, row *ReceiverStatus) error {
	q := &queue.Queue{Queue: a.names.Queue(f.Name), Client: a.client}
	lanes, err := q.Lanes(ctx, row.Receiver, "*")
	if err != nil {
		return unlessMissing(err)
	}
	work, err := a.load(ctx, q.WorkConsumer(row.Receiver))
	if err != nil {
		return err
	}
	blocked, err := a.countBlocked(ctx, row, lanes)
	if err != nil {
		return err
	}
	unordered, err := q.Unordered(ctx, row.Receiver)
	if err != nil {
		return err
	}
	done, err := a.doneInLanes(ctx, q, row.Receiver, lanes, blocked)
	unfinished, open := -done, 0
	for lane, length := range lanes {
		if !blocked[lane] {
			unfinished, open = unfinished+length, open+1
		}
	}
	unfinished = max(unfinished, 0) + unordered
	inProgress := min(max(work.unacked-len(blocked), 0), open+unordered, unfinished)
	row.InProgress += inProgress
	row.Backlog += unfinished - inProgress
	row.AtCeiling = row.AtCeiling || work.atCeiling
	return err
}

func (a *Admin) countNotifications(ctx context.Context, f state.Flow, row *ReceiverStatus) error {
	q := &queue.Queue{Queue: a.names.NotifyQueue(f.Name), Client: a.client}
	lanes, err := q.Lanes(ctx, row.Receiver, "*")
	if err != nil {
		return unlessMissing(err)
	}
	row.Notifications, err = q.Unordered(ctx, row.Receiver)
	for _, length := range lanes {
		row.Notifications += length
	}
	return err
}
