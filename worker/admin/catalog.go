package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// Flow is a flow as its workers last described it. A removed flow stays listed.
type Flow struct {
	flows.Description
	// Buckets lists every bucket that the flow has used, the current one first.
	Buckets []string `json:"buckets"`
}

// Flows lists every flow that has ever run, by name.
func (a *Admin) Flows(ctx context.Context) ([]Flow, error) {
	c, err := a.catalog(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]Flow, len(c.flows))
	for i, f := range c.flows {
		// A description that another version wrote may be partly unreadable.
		_ = json.Unmarshal(f.Description, &all[i].Description)
		all[i].Name, all[i].Buckets = f.Name, f.Buckets
	}
	return all, nil
}

// catalog is what an operation knows of the installation when it starts.
type catalog struct {
	flows []state.Flow
	// buckets holds those that exist, by name.
	buckets []bucket
}

type bucket struct {
	*store.Store
	size store.Size
}

func (a *Admin) catalog(ctx context.Context) (*catalog, error) {
	known, err := a.state.Flows(ctx)
	installed := !isMissing(err)
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, fmt.Errorf("JetStream does not answer; check that it is enabled, and the domain: %w", err)
	}
	if err != nil && installed {
		return nil, err
	}
	c := &catalog{flows: known}
	names := []string{a.names.Namespace()}
	for _, f := range known {
		names = append(names, f.Buckets...)
	}
	for _, name := range sortedSet(names) {
		s := a.store(name)
		if size, err := s.Size(ctx); err == nil {
			c.buckets = append(c.buckets, bucket{s, size})
		} else if !isMissing(err) {
			return nil, err
		}
	}
	if !installed && len(c.buckets) == 0 {
		return nil, fmt.Errorf("%w in the namespace %q of this NATS account", ErrNotInstalled, a.names.Namespace())
	}
	return c, nil
}

func isMissing(err error) bool {
	return errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrConsumerNotFound)
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func (c *catalog) flow(name string) (state.Flow, bool) {
	for _, f := range c.flows {
		if f.Name == name {
			return f, true
		}
	}
	return state.Flow{Name: name}, false
}

func (c *catalog) flowNames() []string {
	names := make([]string, len(c.flows))
	for i, f := range c.flows {
		names[i] = f.Name
	}
	return names
}

// receiverNames lists the receivers that a flow has had, or all flows for "".
func (c *catalog) receiverNames(flow string) []string {
	var names []string
	for _, f := range c.flows {
		if flow == "" || flow == f.Name {
			names = slices.Concat(names, f.To, f.Notified, f.Receivers)
		}
	}
	return slices.DeleteFunc(sortedSet(names), func(name string) bool { return name == store.NoReceiver })
}

// checkNames refuses a flow or receiver that neither the catalog nor any entry
// knows, so that a typing error does not pass for an empty store.
func (c *catalog) checkNames(ctx context.Context, flow, receiver string) error {
	var unknown error
	if _, known := c.flow(flow); flow != "" && !known {
		unknown = &UnknownError{Kind: "flow", Name: flow, Known: c.flowNames()}
	} else if names := c.receiverNames(flow); receiver != "" && receiver != store.NoReceiver && !slices.Contains(names, receiver) {
		unknown = &UnknownError{Kind: "receiver", Name: receiver, Known: names}
	} else {
		return nil
	}
	for _, b := range c.buckets {
		if t, err := b.Count(ctx, flow, receiver); err != nil || t.Entries > 0 {
			return err
		}
	}
	return unknown
}
