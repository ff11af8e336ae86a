//go:build faults

package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/store"
)

const (
	bucket           = "redrive"
	stateStream      = "REDRIVE_STATE"
	escalationStream = "REDRIVE_ESCALATIONS"
	logStream        = "REDRIVE_LOG"
)

func (r *run) remains() (m Remains) {
	r.await("the streams are read", func() error {
		m = Remains{Entries: map[string][]byte{}, Escalations: map[string]int{}}
		return errors.Join(
			r.eachEntry(func(e *store.Entry) { m.Entries[e.String()] = e.Payload }),
			scan(r, escalationStream, "redrive.escalated.", func(key string, _ struct{}) { m.Escalations[key]++ }),
			scan(r, logStream, "redrive.completed.", func(key string, e struct{ Bucket string }) {
				if e.Bucket != "" {
					m.Redriven = append(m.Redriven, key)
				}
			}))
	})
	return m
}

func (r *run) eachEntry(visit func(*store.Entry)) error {
	ctx, cancel := context.WithTimeout(r.ctx, 10*callTimeout)
	defer cancel()
	q := store.Query{Unreadable: func(u *store.UnreadableError) { r.t.Error(u) }}
	return store.Open(r.js, store.Options{}).Scan(ctx, q, func(e *store.Entry) error {
		visit(e)
		return nil
	})
}

// scan visits the JSON messages whose subjects have a prefix, with the rest of the subject.
func scan[T any](r *run, stream, prefix string, visit func(string, T)) error {
	ctx, cancel := r.call()
	defer cancel()
	c, err := r.js.CreateConsumer(ctx, stream, jetstream.ConsumerConfig{
		FilterSubject: prefix + ">", AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: 10 * time.Second,
	})
	if err != nil {
		return err
	}
	for left := int(c.CachedInfo().NumPending); left > 0; {
		batch, err := c.Fetch(min(left, 5000), jetstream.FetchMaxWait(callTimeout))
		if err != nil {
			return err
		}
		before := left
		for m := range batch.Messages() {
			var value T
			if err := json.Unmarshal(m.Data(), &value); err != nil {
				return fmt.Errorf("%s: %w", m.Subject(), err)
			}
			visit(strings.TrimPrefix(m.Subject(), prefix), value)
			left--
		}
		if left == before {
			return fmt.Errorf("reading %s stopped %d short", stream, left)
		}
	}
	return nil
}

// idle says what work is left: in a consumer, or for the redrive timer.
func (r *run) idle() error {
	var busy error
	for _, stream := range r.streams() {
		busy = errors.Join(busy, r.consumersIdle(stream))
	}
	if busy != nil {
		return busy
	}
	due := 0
	err := r.eachEntry(func(e *store.Entry) {
		if e.Reason != "http_400" && e.Reason != "ack_negative" {
			due++
		}
	})
	return errors.Join(err, unless(due == 0, "%d entries await a redrive", due))
}

func (r *run) consumersIdle(stream string) (busy error) {
	ctx, cancel := context.WithTimeout(r.ctx, 3*callTimeout) // a list waits for consumers on a dead node
	defer cancel()
	s, err := r.js.Stream(ctx, stream)
	if err != nil || s.CachedInfo().Config.Retention != jetstream.WorkQueuePolicy {
		return err
	}
	list, listed := s.ListConsumers(ctx), 0
	for c := range list.Info() {
		listed++
		busy = errors.Join(busy, unless(c.NumPending == 0 && c.NumAckPending == 0,
			"%s/%s has %d to deliver and %d unacknowledged", stream, c.Name, c.NumPending, c.NumAckPending))
	}
	return errors.Join(busy, list.Err(), unless(listed >= s.CachedInfo().State.Consumers, "a consumer of %s does not answer", stream))
}

func (r *run) streams() (names []string) {
	r.await("the streams are listed", func() error {
		ctx, cancel := r.call()
		defer cancel()
		list := r.js.StreamNames(ctx)
		names = nil
		for name := range list.Name() {
			names = append(names, name)
		}
		return list.Err()
	})
	return slices.Sorted(slices.Values(names))
}

func (r *run) streamInfo(name string, opts ...jetstream.StreamInfoOpt) (*jetstream.StreamInfo, error) {
	ctx, cancel := r.call()
	defer cancel()
	s, err := r.js.Stream(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(opts) == 0 {
		return s.CachedInfo(), nil
	}
	return s.Info(ctx, opts...)
}
