package state

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/redrive-nats/redrive/flows"
)

// Flow is what commands know of a flow without its file. It outlives the flow,
// so that what a removed flow or receiver left behind can be found.
type Flow struct {
	Name string `json:"name"`
	// Stream is what the flow reads: its own stream or an existing one.
	Stream string `json:"stream"`
	// Dispatched means that messages are copied to the flow's queue. Otherwise
	// its one receiver reads Stream directly.
	Dispatched bool `json:"dispatched,omitempty"`
	// To lists the receivers of messages, and Notified those of notifications.
	To       []string `json:"to"`
	Notified []string `json:"notified,omitempty"`
	// Notifies lists the event types that cause a notification.
	Notifies []flows.EventType `json:"notifies,omitempty"`
	// Buckets lists every bucket that the flow has used, the current one first.
	Buckets []string `json:"buckets"`
	// Receivers lists every receiver that the flow has had.
	Receivers []string `json:"receivers"`
	// Description is the result of flows.Flow.Describe.
	Description json.RawMessage `json:"description,omitempty"`
}

// Register records a flow's current configuration and returns it with its past.
func (s *State) Register(ctx context.Context, f Flow) (Flow, error) {
	registered, _, err := Change(ctx, s, "flow."+f.Name, func(known *Flow) bool {
		next := f
		next.Buckets = union(f.Buckets, known.Buckets)
		next.Receivers = union(f.Receivers, known.Receivers)
		changed := !reflect.DeepEqual(next, *known)
		*known = next
		return changed
	})
	return registered, err
}

// Flow returns one flow of the catalog, and false if it never ran.
func (s *State) Flow(ctx context.Context, name string) (Flow, bool, error) {
	r, err := Load[Flow](ctx, s, "flow."+name)
	return r.Value, r.Revision != 0, err
}

// Flows lists every flow that ever ran, by name. Where no worker has run yet,
// the error is jetstream.ErrStreamNotFound.
func (s *State) Flows(ctx context.Context) ([]Flow, error) {
	var all []Flow
	err := Each(ctx, s, "flow.*", func(r *Record[Flow]) bool {
		all = append(all, r.Value)
		return true
	})
	slices.SortFunc(all, func(a, b Flow) int { return strings.Compare(a.Name, b.Name) })
	return all, err
}

func union(first, rest []string) []string {
	all := slices.Clone(first)
	for _, name := range rest {
		if !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return all
}
