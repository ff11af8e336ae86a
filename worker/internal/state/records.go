// Package state is what replicas share beside messages: small records in the
// state stream, and the roll call of live replicas.
package state

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/store/jsapi"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/layout"
)

// State reads and writes the records of one installation.
type State struct {
	Client *broker.Client
	Names  layout.Names
}

// Record is a JSON value under a key. Writes are compare-and-set: they return
// broker.ErrConflict if the record changed since it was read or last written.
type Record[T any] struct {
	Value T
	// Revision is zero while the record does not exist.
	Revision uint64
	// Written is when the revision that was read was stored.
	Written time.Time

	state *State
	key   string
}

// Clip bounds a text for a record to valid UTF-8 of at most limit bytes.
func Clip(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

// Blank returns a record that is presumed absent, without a call.
func Blank[T any](s *State, key string) *Record[T] { return &Record[T]{state: s, key: key} }

// Load reads a record. An absent one has the zero value.
func Load[T any](ctx context.Context, s *State, key string) (*Record[T], error) {
	r := Blank[T](s, key)
	return r, r.Reload(ctx)
}

// Key is the record's key.
func (r *Record[T]) Key() string { return r.key }

// Reload reads the record again.
func (r *Record[T]) Reload(ctx context.Context) error {
	m, err := r.state.Client.Last(ctx, r.state.Names.StateStream(), r.state.Names.Record(r.key))
	if errors.Is(err, broker.ErrNotFound) {
		*r = *Blank[T](r.state, r.key)
		return nil
	}
	if err != nil {
		return err
	}
	return r.decode(m)
}

func (r *Record[T]) decode(m *broker.Stored) error {
	var value T
	if err := json.Unmarshal(m.Data, &value); err != nil {
		return fmt.Errorf("the record %s is %w: %w", m.Subject, broker.ErrUnreadable, err)
	}
	r.Value, r.Revision, r.Written = value, m.Seq, m.Time
	return nil
}

// Save writes the record to stay.
func (r *Record[T]) Save(ctx context.Context) error { return r.SaveFor(ctx, 0) }

// SaveFor writes the record, which the server removes after ttl unless that is zero.
func (r *Record[T]) SaveFor(ctx context.Context, ttl time.Duration) error {
	data, err := json.Marshal(r.Value)
	if err != nil {
		return err
	}
	m := &nats.Msg{Subject: r.state.Names.Record(r.key), Header: jsapi.Replace(r.Revision), Data: data}
	if ttl > 0 {
		m.Header[jetstream.MsgTTLHeader] = []string{ttl.String()}
	}
	revision, err := r.state.Client.Publish(ctx, m)
	if err == nil {
		r.Revision = revision
	}
	return err
}

// Remove deletes the record and leaves no marker. Each write removes the one
// before, so deleting by sequence is a compare-and-set too.
func (r *Record[T]) Remove(ctx context.Context) error {
	if r.Revision == 0 {
		return nil
	}
	err := r.state.Client.Delete(ctx, r.state.Names.StateStream(), r.Revision)
	if errors.Is(err, broker.ErrNotFound) {
		return broker.ErrConflict
	}
	if err == nil {
		r.Revision = 0
	}
	return err
}

// Change applies edit to the current value until the write wins. If edit returns
// false, nothing is written. It returns the last value and whether it wrote.
func Change[T any](ctx context.Context, s *State, key string, edit func(*T) bool) (T, bool, error) {
	for {
		r, err := Load[T](ctx, s, key)
		if err != nil || !edit(&r.Value) {
			return r.Value, false, err
		}
		if err := r.Save(ctx); !errors.Is(err, broker.ErrConflict) {
			return r.Value, err == nil, err
		}
	}
}

// Each visits the records whose keys match a filter, until visit returns false.
func Each[T any](ctx context.Context, s *State, filter string, visit func(*Record[T]) bool) error {
	return EachAfter(ctx, s, filter, 0, visit)
}

// EachAfter is Each for the records written after a revision.
func EachAfter[T any](ctx context.Context, s *State, filter string, after uint64, visit func(*Record[T]) bool) error {
	var failed error
	prefix := len(s.Names.Record(""))
	err := s.Client.EachAfter(ctx, s.Names.StateStream(), s.Names.Record(filter), after, func(m *broker.Stored) bool {
		r := Blank[T](s, m.Subject[prefix:])
		failed = r.decode(m)
		return failed == nil && visit(r)
	})
	return errors.Join(err, failed)
}

// Count returns the number of records whose keys match a filter.
func (s *State) Count(ctx context.Context, filter string) (int, error) {
	subjects, err := s.Client.Subjects(ctx, s.Names.StateStream(), s.Names.Record(filter))
	return len(subjects), err
}
