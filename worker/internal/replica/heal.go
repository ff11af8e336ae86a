package replica

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/layout"
)

const (
	healEvery  = 5 * time.Second
	sweepEvery = 10 * time.Minute
)

// heal recreates the streams and records that have gone. Sources mend their own
// consumers, and ask for a pass when they meet trouble.
func (r *Replica) heal(ctx context.Context) {
	log := sampled(r.Log)
	tick := time.NewTicker(healEvery)
	defer tick.Stop()
	for broker.Sleep(ctx, 200*time.Millisecond) {
		select {
		case <-tick.C:
		case <-r.amiss:
		case <-ctx.Done():
			return
		}
		if !r.client.NC.IsConnected() {
			continue
		}
		if err := r.healOnce(ctx); err != nil && ctx.Err() == nil {
			log.Warn().Err(err).Msg("cannot check the streams")
		}
	}
}

func (r *Replica) healOnce(ctx context.Context) error {
	present, err := r.streamNames(ctx)
	if err != nil {
		return err
	}
	for _, c := range r.streams(r.names, r.client.JS) {
		if !slices.Contains(present, c.Name) {
			r.Log.Warn().Str("stream", c.Name).Msg("a stream is gone; creating it again")
			_, failed := r.provisioner.Ensure(ctx, c)
			err = errors.Join(err, failed)
		}
	}
	for _, source := range r.readLeftoverQueues(present) {
		err = errors.Join(err, source.Bind(ctx))
	}
	// A new key means a new state stream, which has lost the catalog too.
	changed, failed := r.Acks.LoadKey(ctx)
	if r.unregistered = r.unregistered || changed; r.unregistered && failed == nil {
		failed = r.register(ctx)
		r.unregistered = failed != nil
	}
	return errors.Join(err, failed)
}

func (r *Replica) streamNames(ctx context.Context, opts ...jetstream.StreamListOpt) ([]string, error) {
	var all []string
	names := r.client.JS.StreamNames(ctx, opts...)
	for name := range names.Name() {
		all = append(all, name)
	}
	return all, names.Err()
}

// shrinkLater applies a lower max_bytes once that deletes no message.
func (r *Replica) shrinkLater(ctx context.Context) {
	for broker.Sleep(ctx, healEvery) {
		if err := r.alignStreams(ctx); err == nil || errors.As(err, new(layout.Unfit)) {
			return
		}
	}
}

// sweep clears away what `nats kv del` and crashes leave in the data store.
func (r *Replica) sweep(ctx context.Context) {
	for broker.Sleep(ctx, sweepEvery) {
		for _, bucket := range r.buckets() {
			if err := r.store(bucket).Sweep(ctx); err != nil && ctx.Err() == nil {
				r.Log.Warn().Err(err).Str("bucket", bucket).Msg("cannot sweep the data store")
			}
		}
	}
}
