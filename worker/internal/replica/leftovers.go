package replica

import (
	"context"
	"slices"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/pull"
)

// findLeftovers keeps serving what an earlier flow file left behind.
func (r *Replica) findLeftovers(ctx context.Context) error {
	present, err := r.streamNames(ctx)
	if err != nil {
		return err
	}
	for _, f := range r.flows {
		if slices.Contains(present, f.queue.Stream) {
			if err := r.keepUnpicked(ctx, f); err != nil {
				return err
			}
		}
	}
	r.sources = append(r.sources, r.readLeftoverQueues(present)...)
	if r.shared.OldWaits = slices.Contains(present, r.names.AckStream()); r.shared.OldWaits && !r.awaitsAcks() {
		r.readAcks()
	}
	for _, f := range r.flows {
		if own := r.names.Flow(f.Flow); f.Stream != "" && slices.Contains(present, own.Name) {
			own.Subjects = nil // if it is deleted, it must not come back with the other stream's
			r.dispatch(f, pull.Own(r.provisioner, own, r.names.FlowConsumer(f.Name, own.Name, nil)))
		}
	}
	return nil
}

// keepUnpicked lets the messages that a former `pick` failed on be redriven.
func (r *Replica) keepUnpicked(ctx context.Context, f *flow) error {
	if f.stations[store.NoReceiver] != nil {
		return nil
	}
	past, _, err := r.state.Flow(ctx, f.Name)
	if err != nil || !slices.Contains(past.Receivers, store.NoReceiver) {
		return err
	}
	if err = r.wireStation(f, store.NoReceiver); err == nil && f.readsQueue {
		r.sources = append(r.sources, r.readWork(f, store.NoReceiver, f.queue))
	}
	return err
}

// readLeftoverQueues serves flows that are no longer dispatched, or that another
// replica's file dispatches.
func (r *Replica) readLeftoverQueues(present []string) (sources []*pull.Source) {
	for _, f := range r.flows {
		if !f.readsQueue && slices.Contains(present, f.queue.Stream) {
			sources = append(sources, r.readQueue(f)...)
		}
	}
	return sources
}
