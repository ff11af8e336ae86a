// Package peers keeps a replica in touch with the others: who is alive, who
// leads each dispatcher, and where sending is switched off. Safety depends on
// none of it.
package peers

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

const (
	beatEvery = time.Second
	// deadAfter is the silence after which others take over a replica's dispatchers.
	deadAfter = 4 * time.Second
)

// Peers is one replica's view.
type Peers struct {
	State *state.State
	// Self is this replica, without what changes. Report adds that.
	Self   state.Replica
	Report func(*state.Replica)
	// Apply is given each reading of the switches, one at a time.
	Apply func(state.Switches)

	reading  sync.Mutex
	subs     []*nats.Subscription
	resigned atomic.Bool

	mu      sync.Mutex
	others  map[string]peer
	changed chan struct{}
}

type peer struct {
	dispatches map[string]bool
	heard      time.Time
}

// Join learns the switches and the live replicas, and makes this one known.
func (p *Peers) Join(ctx context.Context) error {
	p.others, p.changed = map[string]peer{}, make(chan struct{})
	if err := p.refresh(ctx); err != nil {
		return err
	}
	replicas, err := p.State.ReplicasWithin(ctx, beatEvery) // the beats tell the rest
	if err != nil {
		return err
	}
	for _, r := range replicas {
		p.hear(r)
	}
	life := context.WithoutCancel(ctx)
	for topic, handle := range map[string]nats.MsgHandler{
		"beat":     p.onBeat,
		"call":     func(m *nats.Msg) { p.answer(life, m) },
		"switched": func(*nats.Msg) { _ = p.refresh(life) },
	} {
		sub, err := p.State.Client.NC.Subscribe(p.State.Names.Peers(topic), handle)
		if err != nil {
			p.unsubscribe()
			return err
		}
		p.subs = append(p.subs, sub)
	}
	p.beat(p.Self)
	return nil
}

// Resign tells the others to take over the dispatchers. What this replica reads
// directly it keeps until Run ends, because those attempts may still be running.
func (p *Peers) Resign() {
	p.resigned.Store(true)
	p.beat(p.self())
}

func (p *Peers) self() state.Replica {
	self := p.Self
	if p.resigned.Load() {
		self.Dispatches = maps.Clone(self.Dispatches)
		maps.DeleteFunc(self.Dispatches, func(_ string, dispatches bool) bool { return dispatches })
	}
	return self
}

// Run beats until ctx ends, and then takes its leave.
func (p *Peers) Run(ctx context.Context) {
	var reader sync.WaitGroup
	defer reader.Wait()
	reader.Go(func() {
		for broker.Sleep(ctx, 2*beatEvery) {
			_ = p.refresh(ctx) // the last reading stands until the next
		}
	})
	for broker.Sleep(ctx, beatEvery) {
		p.beat(p.self())
		p.expire()
	}
	p.unsubscribe()
	p.beat(state.Replica{ID: p.Self.ID, Leaving: true})
}

// Switched reads the switches again and asks the others to.
func (p *Peers) Switched(ctx context.Context) {
	_ = p.State.Client.NC.Publish(p.State.Names.Peers("switched"), nil) // they also read by themselves
	_ = p.refresh(ctx)
}

func (p *Peers) refresh(ctx context.Context) error {
	p.reading.Lock()
	defer p.reading.Unlock()
	sw, err := p.State.Switches(ctx)
	if err == nil {
		p.Apply(sw)
	}
	return err
}

func (p *Peers) answer(ctx context.Context, m *nats.Msg) {
	// A replica that cannot read still answers, and says what its trouble is.
	soon, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	_ = p.refresh(soon)
	self := p.self()
	p.Report(&self)
	p.mu.Lock()
	self.Peers = slices.Collect(maps.Keys(p.others))
	p.mu.Unlock()
	if data, err := json.Marshal(self); err == nil {
		_ = m.Respond(data)
	}
}

func (p *Peers) beat(r state.Replica) {
	if data, err := json.Marshal(r); err == nil && p.State.Client.NC.IsConnected() {
		_ = p.State.Client.NC.Publish(p.State.Names.Peers("beat"), data)
	}
}

func (p *Peers) onBeat(m *nats.Msg) {
	var r state.Replica
	if json.Unmarshal(m.Data, &r) == nil && r.ID != p.Self.ID {
		p.hear(r)
	}
}

func (p *Peers) unsubscribe() {
	for _, sub := range p.subs {
		_ = sub.Unsubscribe() // fails only if the connection is gone
	}
	p.subs = nil
}
