// Package admin operates an installation of Redrive from outside: it reads the
// status and the data store, and redrives, edits, discards and pauses. It needs
// no flow file, and is the one API under the commands and the monitor.
package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/layout"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// Options names an installation.
type Options struct {
	// Namespace is "redrive" if empty.
	Namespace string
	// Domain is the JetStream domain, or empty.
	Domain string
}

// Admin is safe for concurrent use. Keep one: it caches counts.
type Admin struct {
	client *broker.Client
	names  layout.Names
	state  *state.State

	mu      sync.Mutex
	stores  map[string]*store.Store
	tallies map[string]tallies
}

// New makes no call.
func New(nc *nats.Conn, o Options) (*Admin, error) {
	namespace := cmp.Or(o.Namespace, flows.DefaultNamespace)
	if !store.ValidPart(namespace) {
		return nil, fmt.Errorf("%q is not a namespace: want letters, digits, _ and -", namespace)
	}
	client, err := broker.New(nc, o.Domain)
	if err != nil {
		return nil, err
	}
	names := layout.For(namespace)
	return &Admin{
		client: client, names: names, state: &state.State{Client: client, Names: names},
		stores: map[string]*store.Store{}, tallies: map[string]tallies{},
	}, nil
}

func (a *Admin) store(bucket string) *store.Store {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stores[bucket] == nil {
		a.stores[bucket] = store.Open(a.client.JS, store.Options{Bucket: bucket, Namespace: a.names.Namespace()})
	}
	return a.stores[bucket]
}

// Pause stops all sending of a flow, on every replica and across restarts.
// Attempts under way finish. It reports whether the flow was running.
func (a *Admin) Pause(ctx context.Context, flow string) (changed bool, err error) {
	return a.setPaused(ctx, flow, true)
}

// Resume ends a pause, and reports whether there was one.
func (a *Admin) Resume(ctx context.Context, flow string) (changed bool, err error) {
	return a.setPaused(ctx, flow, false)
}

func (a *Admin) setPaused(ctx context.Context, flow string, paused bool) (bool, error) {
	c, err := a.catalog(ctx)
	if err != nil {
		return false, err
	}
	if _, known := c.flow(flow); !known {
		return false, &UnknownError{Kind: "flow", Name: flow, Known: c.flowNames()}
	}
	return a.state.SetPaused(ctx, flow, paused)
}

var (
	// ErrNotInstalled says that no worker has ever run in the namespace.
	ErrNotInstalled = errors.New("no worker has run")
	// ErrBusy says that an entry is being redriven.
	ErrBusy = errors.New("a redrive of the entry is running")
)

// UnknownError says that a name matches nothing. Nothing was changed.
type UnknownError struct {
	// Kind is "flow", "receiver", "entry" or "message".
	Kind, Name string
	// Known lists the names that exist, where there are few.
	Known []string
}

func (e *UnknownError) Error() string {
	text := fmt.Sprintf("there is no %s %.200q", e.Kind, e.Name)
	if len(e.Known) > 0 {
		text += fmt.Sprintf("; the %ss are %s", e.Kind, strings.Join(e.Known, ", "))
	}
	return text
}

// InputError is a request that is wrong whatever is stored. Nothing was changed.
type InputError struct{ error }

func inputErrorf(format string, args ...any) error { return InputError{fmt.Errorf(format, args...)} }
