package engine

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/events"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/receivers"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

const (
	// freshWait is how long a probe waits for a message that has not been one yet.
	freshWait = 50 * time.Millisecond

	maxShelved = 1000
	allShelved = math.MaxInt
)

// breaker is this replica's part of a circuit breaker. The outage itself is in
// the switches, for all replicas.
type breaker struct {
	mu sync.Mutex
	// streak holds the ids of the messages that failed in a row.
	streak map[string]struct{}
	// shelved are failed probes. The server sends redeliveries first, so only by
	// keeping these does the next probe get past a message that can never succeed.
	shelved []*pull.Delivery
}

// count adds a failure to the streak, or ends it, and returns its length.
func (b *breaker) count(id string, failed bool) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !failed {
		b.streak = nil
		return 0
	}
	if b.streak == nil {
		b.streak = map[string]struct{}{}
	}
	b.streak[id] = struct{}{}
	return len(b.streak)
}

func (b *breaker) shelve(d *pull.Delivery) {
	d.Shelve()
	b.mu.Lock()
	b.shelved = append(b.shelved, d)
	excess := len(b.shelved) - maxShelved
	b.mu.Unlock()
	b.release(excess)
}

// release hands back the n that were shelved first.
func (b *breaker) release(n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for ; n > 0 && len(b.shelved) > 0; n-- {
		b.shelved[0].Release()
		b.shelved = b.shelved[1:]
	}
}

// reuseProbes lets an earlier probe go again when no other message turns up.
func (s *Station) reuseProbes(ctx context.Context) {
	for wasIdle := false; broker.Sleep(ctx, freshWait); {
		idle := s.window.Held() == 0
		if idle && wasIdle {
			s.breaker.release(1)
		}
		wasIdle = idle && !wasIdle
	}
}

// observe opens or closes the breaker after an attempt.
func (s *Station) observe(t *task, r receivers.Result) {
	if s.Receiver.Breaker == nil || r.Reason == flows.ReasonExpression {
		return
	}
	streak := s.breaker.count(t.key.ID, r.Outcome == flows.Transient)
	switch open := s.gate.current.Load().inOutage(); {
	case open && r.Reason == "":
		s.restore()
	case open:
		s.breaker.count("", false)
	case streak >= s.Receiver.Breaker.After:
		s.trip(r)
	}
}

func (s *Station) trip(r receivers.Result) {
	now := time.Now()
	if s.switchOutage(func(o *state.Outage) bool {
		closed := o.Since.IsZero()
		*o = state.Outage{Since: now, ProbeAt: now.Add(s.Receiver.Breaker.Probe)}
		return closed
	}) {
		s.log.Error().Str("error", r.Record.Error).Msg("outage: messages wait until a probe succeeds")
		s.publish(&events.Event{Type: flows.Outage, Flow: s.Flow.Name, Receiver: s.name, ID: events.NoID, Error: r.Record.Error, Reason: r.Reason}, nil)
	}
	s.breaker.count("", false)
}

func (s *Station) restore() {
	if s.switchOutage(func(o *state.Outage) bool {
		open := !o.Since.IsZero()
		*o = state.Outage{}
		return open
	}) {
		s.log.Info().Msg("restored: delivery resumes")
		s.publish(&events.Event{Type: flows.Restored, Flow: s.Flow.Name, Receiver: s.name, ID: events.NoID}, nil)
	}
}

// claimProbe lets one replica have the probe that is due.
func (s *Station) claimProbe(seen state.Outage) bool {
	now := time.Now()
	return !now.Before(seen.ProbeAt) && s.switchOutage(func(o *state.Outage) bool {
		unclaimed := o.ProbeAt.Equal(seen.ProbeAt)
		o.ProbeAt = now.Add(s.Receiver.Breaker.Probe)
		return unclaimed
	})
}

// clearStaleOutage ends an outage whose breaker has left the flow file.
func (s *Station) clearStaleOutage() {
	if s.Receiver.Breaker != nil {
		return
	}
	if sw, err := s.State.Switches(s.Pulling); err == nil && !sw.Outages[s.Pair()].Since.IsZero() {
		s.restore()
	}
}

// switchOutage edits the station's outage and reports whether this call changed it.
func (s *Station) switchOutage(edit func(*state.Outage) bool) bool {
	changed, err := s.State.Switch(s.Settling, func(sw *state.Switches) bool {
		o := sw.Outages[s.Pair()]
		change := edit(&o)
		if sw.Outages[s.Pair()] = o; o.Since.IsZero() {
			delete(sw.Outages, s.Pair())
		}
		return change
	})
	if err != nil {
		s.log.Warn().Err(err).Msg("cannot switch the breaker")
		broker.Sleep(s.Pulling, time.Second) // or a probe would be pulled and handed back without pause
	}
	s.Switched(s.Settling)
	return changed
}
