package pull

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/layout"
)

// errStarting is a source's trouble until it has found its consumer.
var errStarting = errors.New("starting")

// fastestRestart is less than a cluster takes to stop, start and elect its leaders.
const fastestRestart = 2 * time.Second

// Source reads one consumer and heals when it goes away.
type Source struct {
	keeper *Keeper
	window *Window
	bind   Bind

	trouble atomic.Pointer[error]
	outbox  outbox

	mu      sync.Mutex
	binding *Binding
	// recounted is the binding's layout.Recounted, and heard when its consumer last answered.
	recounted uint64
	heard     time.Time
	held      map[uint64]*Delivery
}

// Source returns a source that shares a window with others.
func (k *Keeper) Source(window *Window, bind Bind) *Source {
	s := &Source{keeper: k, window: window, bind: bind, binding: &Binding{}, held: map[uint64]*Delivery{}}
	s.trouble.Store(&errStarting)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.sources = append(k.sources, s)
	return s
}

// Bind finds or creates the consumer now. Run does so whenever it must.
func (s *Source) Bind(ctx context.Context) error {
	b, err := s.bind(ctx)
	if err != nil {
		return err
	}
	s.mu.Lock()
	recounted := layout.Recounted(b)
	replaced := !s.binding.Created.Equal(b.Created) || s.recounted != recounted
	if b.Name != s.binding.Name {
		// The stream is new, and its sequences name other messages.
		clear(s.held)
	}
	s.binding, s.recounted, s.heard = b, recounted, time.Now()
	s.mu.Unlock()
	if replaced {
		s.keeper.abandon(s)
	}
	s.trouble.Store(nil)
	return nil
}

// Bound returns the consumer as it was when the source last found it.
func (s *Source) Bound() *Binding {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.binding
}

// Run pulls until ctx ends, and may then be run again. It calls deliver from one
// goroutine, in the order of arrival, and never after it has returned.
func (s *Source) Run(ctx context.Context, deliver func(*Delivery)) {
	var backoff broker.Backoff
	for tries := 0; ctx.Err() == nil; tries++ {
		var err error
		if s.trouble.Load() != nil {
			err = s.rebind(ctx, tries)
		}
		if err == nil {
			began := time.Now()
			if err = s.session(ctx, deliver); time.Since(began) > time.Second {
				backoff, tries = broker.Backoff{}, 0
			}
		}
		if err != nil && ctx.Err() == nil {
			s.trouble.Store(&err)
			s.keeper.troubled(err)
			backoff.Wait(ctx)
		}
	}
	// What stopped it is no fault while it is not meant to pull.
	if s.trouble.Load() != &errStarting {
		s.trouble.Store(nil)
	}
}

// outOfTouch reports whether the consumer could have lost its state unnoticed,
// because no pull was open. The source must then bind before it pulls.
func (s *Source) outOfTouch() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.binding.Config.MemoryStorage && time.Since(s.heard) > fastestRestart
}

func (s *Source) hear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard = time.Now()
}

// rebind asks in short calls, because a call made during an election is never answered.
// If that keeps failing, every fourth try has the time that a busy server needs.
func (s *Source) rebind(ctx context.Context, tries int) error {
	if !s.keeper.client.NC.IsConnected() {
		return ErrDisconnected
	}
	limit := time.Second
	if tries%4 == 0 && tries > 4 {
		limit = broker.Timeout
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return s.Bind(ctx)
}

// accept takes a delivery into the window. It reports false for a duplicate of
// one that is held, which a restart or an election sends at once.
func (s *Source) accept(d *Delivery) bool {
	d.source, d.renewed = s, time.Now()
	s.mu.Lock()
	if s.held[d.Seq] != nil {
		s.mu.Unlock()
		return false
	}
	s.held[d.Seq] = d
	d.Recounted = d.Seq <= s.recounted
	s.mu.Unlock()
	s.enter(d)
	s.window.take(d.size)
	if d.Count > 1 {
		d.Plain = s.keeper.returned(d)
	}
	d.Plain = d.Plain && !d.Recounted
	return true
}

func (s *Source) release(deliveries ...*Delivery) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range deliveries {
		if s.held[d.Seq] == d {
			delete(s.held, d.Seq)
		}
	}
}

// renew tells the server of what has been held for a while. It does so under the
// lock, because a progress report that follows a NAK cancels its delay.
func (s *Source) renew(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.held {
		if now.Sub(d.renewed) >= renewEvery && s.keeper.send(d.Reply, progressBody) {
			d.lapsed, d.renewed = d.staleAt(now), now
		}
	}
}
