package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/queue"
)

// errFull makes messages wait in their source, where publishers meet max_bytes.
var errFull = errors.New("the queue has reached the flow's max_bytes")

// isRoutine reports whether an error is backpressure, or another leader's commit.
func isRoutine(err error) bool { return errors.Is(err, errFull) || errors.Is(err, broker.ErrConflict) }

// item is one source message in a round.
type item struct {
	seq    uint64
	msg    queue.Message
	to     []string
	copied bool
}

// pass copies one round, acks what that covers, and returns the other deliveries.
func (d *Dispatcher) pass(leading context.Context, held []*pull.Delivery) ([]*pull.Delivery, error) {
	ctx := context.WithoutCancel(leading) // each call is bounded by itself
	from := d.Source.Bound()
	held = slices.DeleteFunc(held, func(delivery *pull.Delivery) bool {
		gone := delivery.From.Name != from.Name
		if gone {
			delivery.Forget()
		}
		return gone
	})
	if d.at == nil || d.at.Consumer != from.Name {
		at, err := loadPosition(ctx, d.queue, from)
		if err != nil {
			return held, err
		}
		d.at, d.last = at, link{}
	}
	if len(held) == 0 {
		return nil, d.lapse(ctx, from)
	}
	if err := d.checkRoom(ctx); err != nil {
		return held, err
	}
	slices.SortFunc(held, func(a, b *pull.Delivery) int { return cmp.Compare(a.Seq, b.Seq) })
	items, err := d.gapless(ctx, from, held)
	if err == nil {
		err = d.copy(ctx, items)
	}
	if err != nil {
		return held, err
	}
	done := 0
	for ; done < len(held) && held[done].Seq <= d.at.Through; done++ {
		held[done].Ack()
	}
	return slices.Delete(held, 0, done), nil
}

// copy commits the items, key by key so that a key's messages share segments.
// That takes several batches, and the position says exactly which are in.
func (d *Dispatcher) copy(ctx context.Context, items []*item) error {
	if len(items) == 0 {
		return nil
	}
	batch := d.queue.Batch()
	for _, it := range byKey(items) {
		if it.copied {
			continue
		}
		if !batch.Fits(d.router.fanout()) {
			if err := d.commit(ctx, batch, items); err != nil {
				return err
			}
			batch = d.queue.Batch()
		}
		if err := add(ctx, batch, d.router.copies(it, d.at)); err != nil {
			return err
		}
		it.copied = true
	}
	if err := d.commit(ctx, batch, items); err != nil {
		return err
	}
	for _, it := range items {
		if it.msg.Object != "" {
			_ = d.queue.Objects.Remove(ctx, it.msg.Object) // it only takes up room otherwise
		}
	}
	return nil
}

func add(ctx context.Context, batch *queue.Batch, parcels []parcel) error {
	for _, p := range parcels {
		if err := batch.Add(ctx, p.receiver, p.msg); err != nil {
			return err
		}
	}
	return nil
}

func (d *Dispatcher) commit(ctx context.Context, batch *queue.Batch, items []*item) error {
	d.at.advance(items)
	if d.queued >= 0 {
		d.queued += 2 * int64(batch.Bytes()) // with room for subjects and headers
	}
	return d.at.commit(ctx, batch)
}

// byKey groups items by order key, in order of first appearance, and keeps the
// stream's order within a key.
func byKey(items []*item) []*item {
	if !slices.ContainsFunc(items, func(it *item) bool { return it.msg.OrderKey != "" }) {
		return items
	}
	var groups [][]*item
	index := map[string]int{}
	for _, it := range items {
		i, known := index[it.msg.OrderKey]
		if !known {
			i, index[it.msg.OrderKey], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], it)
	}
	return slices.Concat(groups...)
}

// lapse commits what the router makes of the passing of time, once the source
// has nothing more that could change it.
func (d *Dispatcher) lapse(ctx context.Context, from *pull.Binding) error {
	now := time.Now()
	if due := d.router.due(d.at); due.IsZero() || now.Before(due) {
		return nil
	}
	items, err := d.fill(ctx, newGaps(d.queue.Client, from), nil, d.at.Through, ^uint64(0))
	if err != nil {
		return err
	}
	if len(items) > 0 {
		return d.copy(ctx, items)
	}
	batch := d.queue.Batch()
	if err := add(ctx, batch, d.router.lapse(d.at, now)); err != nil {
		return err
	}
	return d.commit(ctx, batch, nil)
}

// checkRoom asks for the queue's size only when it may have reached the limit.
func (d *Dispatcher) checkRoom(ctx context.Context) error {
	limit := d.flow.MaxBytes
	if _, messages := d.router.(messages); !messages || limit == 0 || (d.queued >= 0 && d.queued < limit) {
		return nil
	}
	s, err := d.queue.Client.JS.Stream(ctx, d.queue.Stream)
	if err != nil {
		return err
	}
	state := s.CachedInfo().State
	if d.queued = int64(state.Bytes); d.queued >= limit && state.Msgs > 2 {
		return errFull
	}
	return nil
}
