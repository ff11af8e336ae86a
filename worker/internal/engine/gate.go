package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// mode is what a station pulls and whether it may send. It never changes; the
// gate replaces it and ends its context.
type mode struct {
	inputs []input
	paused bool
	// outage is zero while the breaker is closed.
	outage state.Outage

	ctx    context.Context
	cancel context.CancelFunc
}

type input struct {
	source *pull.Source
	drive  driver
}

func (m *mode) inOutage() bool { return !m.outage.Since.IsZero() }

type gate struct {
	mu      sync.Mutex
	current atomic.Pointer[mode]
}

func (g *gate) change(parent context.Context, edit func(*mode)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	var next mode
	if last := g.current.Load(); last != nil {
		next = *last
		defer last.cancel()
	}
	edit(&next)
	next.ctx, next.cancel = context.WithCancel(parent)
	g.current.Store(&next)
}

// Apply follows the switches. Calls must not overlap.
func (s *Station) Apply(sw state.Switches) {
	_, paused := sw.Paused[s.Flow.Name]
	var outage state.Outage
	if s.Receiver.Breaker != nil {
		outage = sw.Outages[s.Pair()]
	}
	if m := s.gate.current.Load(); m.paused != paused || !m.outage.ProbeAt.Equal(outage.ProbeAt) {
		s.gate.change(s.Pulling, func(m *mode) { m.paused, m.outage = paused, outage })
	}
}

// pull feeds the slots for as long as a mode lasts. A station waits by not
// pulling, which spends no attempt.
func (s *Station) pull(m *mode) {
	var sources sync.WaitGroup
	switch {
	case m.paused:
		<-m.ctx.Done()
		return
	case m.inOutage():
		if !broker.Sleep(m.ctx, time.Until(m.outage.ProbeAt)) {
			return
		}
		s.window.Resize(1, false)
		sources.Go(func() { s.reuseProbes(m.ctx) })
	default:
		s.window.Resize(s.Flow.Concurrency, true)
		s.breaker.release(allShelved)
	}
	for _, in := range m.inputs {
		sources.Go(func() {
			in.source.Run(m.ctx, func(d *pull.Delivery) { s.enqueue(job{d, in.drive}) })
		})
	}
	<-m.ctx.Done()
	sources.Wait()
}

// admit waits until an attempt may start, and reports whether it may and
// whether it is a probe.
func (s *Station) admit() (ok, probe bool) {
	for s.Pulling.Err() == nil {
		m := s.gate.current.Load()
		switch {
		case m.paused:
			return false, false
		case m.inOutage():
			ok = s.claimProbe(m.outage) && s.Limiter.wait(s.Pulling)
			return ok, ok
		case s.Limiter.wait(m.ctx):
			return true, false
		}
	}
	return false, false
}
