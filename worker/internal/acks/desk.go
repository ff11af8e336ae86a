// Package acks takes application acknowledgments, by subject, by URL and by
// correlation, and applies them to waits. It settles no message: it wakes the
// message, and its holder judges the wait.
package acks

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/metrics"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/receivers/redact"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// concurrency bounds the acknowledgments that one replica applies at once.
const concurrency = 64

// Desk handles the acknowledgments of all flows, also those in other replicas' files.
type Desk struct {
	State *state.State
	// Store returns the data store in a bucket.
	Store     func(bucket string) *store.Store
	Secrets   redact.Secrets
	PublicURL string
	Metrics   *metrics.Metrics
	Log       zerolog.Logger

	key atomic.Pointer[[]byte]
	// replies lists where each receiver's correlated replies come from.
	replies map[string][]*pull.Source
	// catalog caches a state.Flow by name.
	catalog sync.Map
}

// LoadKey reads the key that signs tokens, and makes it if there is none. It
// reports whether the key differs from the one in use.
func (k *Desk) LoadKey(ctx context.Context) (bool, error) {
	key, _, err := state.Change(ctx, k.State, "token-key", func(key *[]byte) bool {
		if len(*key) > 0 {
			return false
		}
		*key = []byte(rand.Text())
		return true
	})
	if err != nil {
		return false, err
	}
	k.catalog.Clear()
	last := k.key.Swap(&key)
	return last == nil || !bytes.Equal(*last, key), nil
}

// Read returns the source of acknowledgments and the job that applies them
// until its context ends.
func (k *Desk) Read(keeper *pull.Keeper, bind pull.Bind) (*pull.Source, func(context.Context)) {
	source := keeper.Source(pull.NewFixedWindow(concurrency, 0), bind)
	return source, func(ctx context.Context) { serve(ctx, source, k.apply) }
}

// ReadReplies is Read for one stream of a receiver's correlated replies. Call it
// before any job runs.
func (k *Desk) ReadReplies(keeper *pull.Keeper, bind pull.Bind, r *flows.Receiver) (*pull.Source, func(context.Context)) {
	source := keeper.Source(pull.NewFixedWindow(concurrency, 0), bind)
	if k.replies == nil {
		k.replies = map[string][]*pull.Source{}
	}
	k.replies[r.Name] = append(k.replies[r.Name], source)
	return source, func(ctx context.Context) {
		serve(ctx, source, func(ctx context.Context, d *pull.Delivery) { k.translate(ctx, r, d) })
	}
}

func serve(ctx context.Context, source *pull.Source, handle func(context.Context, *pull.Delivery)) {
	var running sync.WaitGroup
	defer running.Wait()
	finish := context.WithoutCancel(ctx) // each call is bounded by itself
	source.Run(ctx, func(d *pull.Delivery) { running.Go(func() { handle(finish, d) }) })
}

// Unread reports whether an acknowledgment that could decide a wait has arrived
// and is not applied yet. Replies come first, because they become acknowledgments.
func (k *Desk) Unread(ctx context.Context, key store.Key, w *state.Wait) (bool, error) {
	for _, source := range k.replies[key.Receiver] {
		if behind, err := k.behind(ctx, source.Bound(), w.Deadline); behind || err != nil {
			return behind, err
		}
	}
	names := k.State.Names
	_, err := k.State.Client.Last(ctx, names.AckStream(), names.Ack(k.token(key, w.Round)))
	if errors.Is(err, broker.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (k *Desk) flow(ctx context.Context, name string) (state.Flow, error) {
	if known, ok := k.catalog.Load(name); ok {
		return known.(state.Flow), nil
	}
	f, found, err := k.State.Flow(ctx, name)
	if err == nil && !found {
		err = errors.New("the flow " + name + " is not in the catalog")
	}
	if err == nil {
		k.catalog.Store(name, f)
	}
	return f, err
}

// refuse counts an acknowledgment that changes nothing because it is wrong.
func (k *Desk) refuse(kind string, why error) {
	k.Metrics.BadAck(kind)
	k.Log.Warn().Str("error", k.clean(why.Error())).Msg("ignored an acknowledgment")
}
