package state

import (
	"context"
	"time"
)

const switchesKey = "switches"

// Switches says where sending is stopped. It is one record, so that a replica
// learns all of it with one read. A pause and an outage are separate: neither
// undoes the other.
type Switches struct {
	// Paused maps a flow to the time at which it was paused.
	Paused map[string]time.Time `json:"paused,omitempty"`
	// Outages is keyed by Pair.
	Outages map[string]Outage `json:"outages,omitempty"`
}

// Outage is an open breaker.
type Outage struct {
	Since time.Time `json:"since"`
	// ProbeAt is when the next probe may go out.
	ProbeAt time.Time `json:"probe_at"`
}

// Pair is the key of a flow's receiver.
func Pair(flow, receiver string) string { return flow + "." + receiver }

// Switches reads the switches.
func (s *State) Switches(ctx context.Context) (Switches, error) {
	r, err := Load[Switches](ctx, s, switchesKey)
	return r.Value, err
}

// Switch changes the switches and reports whether edit asked for a change. Live
// replicas notice within a beat, or at once through Replicas.
func (s *State) Switch(ctx context.Context, edit func(*Switches) bool) (bool, error) {
	_, changed, err := Change(ctx, s, switchesKey, func(sw *Switches) bool {
		if sw.Paused == nil {
			sw.Paused = map[string]time.Time{}
		}
		if sw.Outages == nil {
			sw.Outages = map[string]Outage{}
		}
		return edit(sw)
	})
	return changed, err
}

// SetPaused pauses or resumes a flow, and reports whether that was a change.
// When it returns, every replica that answers has applied it.
func (s *State) SetPaused(ctx context.Context, flow string, paused bool) (bool, error) {
	changed, err := s.Switch(ctx, func(sw *Switches) bool {
		_, was := sw.Paused[flow]
		delete(sw.Paused, flow)
		if paused {
			sw.Paused[flow] = time.Now()
		}
		return was != paused
	})
	if err == nil {
		_, err = s.Replicas(ctx)
	}
	return changed, err
}
