// Package engine makes attempts and acts on their verdicts. First deliveries,
// ordered messages, redrives and notifications all take one path: a driver
// (plain, lane or redrive) turns a delivery into a task, advance takes the task
// as far as it can go, and settle tells the server.
package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/acks"
	"github.com/redrive-nats/redrive/worker/internal/events"
	"github.com/redrive-nats/redrive/worker/internal/metrics"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/receivers"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// Shared is what all stations of a worker have in common.
type Shared struct {
	State  *state.State
	Keeper *pull.Keeper
	Acks   *acks.Desk
	// Store returns the data store in a bucket.
	Store func(bucket string) *store.Store
	// Switched makes this replica and the others read the switches again.
	Switched  func(context.Context)
	PublicURL string
	// OldWaits means that an earlier flow file may have left messages awaiting an
	// acknowledgment. They still do, and are not sent again.
	OldWaits bool
	// Log is sampled, so that a flood of failures does not flood it.
	Log zerolog.Logger

	// The stages of a stop, in the order in which they end: new work, attempts, and
	// writing down what came of them.
	Pulling, Sending, Settling context.Context

	guard       crashGuard
	lastRefusal atomic.Pointer[refusal]
}

// Config describes one receiver of one flow.
type Config struct {
	Flow *flows.Flow
	// Receiver and Sender are nil for the station of messages with no receiver.
	Receiver *flows.Receiver
	Sender   receivers.Receiver
	// Limiter is nil without a rate.
	Limiter *Limiter
	Events  *events.Publisher
	// Queue is the flow's queue of messages, whose stream may not exist.
	Queue *queue.Queue
	Meter *metrics.Meter
}

// Station runs the attempts of one receiver of one flow. It shares no slot with
// another, so that no receiver's trouble holds up the rest.
type Station struct {
	*Shared
	Config

	name   string
	ids    queue.IDs
	log    zerolog.Logger
	window *pull.Window
	jobs   chan job
	slots  sync.WaitGroup
	// started counts the goroutines in slots, which start as they are needed.
	started atomic.Int64
	running atomic.Int64

	gate    gate
	breaker breaker
}

// A driver works on one delivery and settles it.
type driver func(*pull.Delivery)

type job struct {
	delivery *pull.Delivery
	drive    driver
}

// NewStation returns a station with no source yet.
func NewStation(shared *Shared, c Config) *Station {
	if c.Receiver == nil {
		c.Receiver = &flows.Receiver{Name: store.NoReceiver}
	}
	s := &Station{
		Shared: shared, Config: c, name: c.Receiver.Name,
		ids:    queue.NewIDs(shared.State.Names.Namespace(), c.Flow.Name),
		log:    shared.Log.With().Str("flow", c.Flow.Name).Str("receiver", c.Receiver.Name).Logger(),
		window: pull.NewWindow(c.Flow.Concurrency),
		jobs:   make(chan job, 2*(c.Flow.Concurrency+pull.MaxPrefetch)),
	}
	s.gate.change(s.Pulling, func(*mode) {})
	return s
}

// Pair names the station, as state.Pair does.
func (s *Station) Pair() string { return state.Pair(s.Flow.Name, s.name) }

// Running is the number of attempts under way.
func (s *Station) Running() int { return int(s.running.Load()) }

// ReadPublished adds the flow's own stream as a source.
func (s *Station) ReadPublished(bind pull.Bind) *pull.Source { return s.read(bind, s.published) }

// ReadQueue adds the station's work in a queue as a source.
func (s *Station) ReadQueue(bind pull.Bind, q *queue.Queue) *pull.Source {
	return s.read(bind, func(d *pull.Delivery) { s.queued(q, d) })
}

// ReadRedrives adds the station's redrive tickets as a source.
func (s *Station) ReadRedrives(bind pull.Bind) *pull.Source { return s.read(bind, s.redrive) }

func (s *Station) read(bind pull.Bind, drive driver) *pull.Source {
	source := s.Keeper.Source(s.window, bind)
	s.gate.change(s.Pulling, func(m *mode) {
		m.inputs = append(m.inputs[:len(m.inputs):len(m.inputs)], input{source, drive})
	})
	return source
}

// Run works until Pulling ends, and returns when all that it pulled is settled.
func (s *Station) Run() {
	s.clearStaleOutage()
	for s.Pulling.Err() == nil {
		s.pull(s.gate.current.Load())
	}
	close(s.jobs)
	s.slots.Wait()
	s.breaker.release(allShelved)
}

func (s *Station) enqueue(j job) {
	s.jobs <- j
	if n := s.started.Load(); n < int64(min(s.Flow.Concurrency, s.window.Held())) {
		if s.started.Add(1) > int64(s.Flow.Concurrency) {
			s.started.Add(-1)
			return
		}
		s.slots.Go(s.slot)
	}
}

// slot is long-lived, so that its stack grows once and not for every message.
func (s *Station) slot() {
	for j := range s.jobs {
		if j.delivery.Stale(time.Now()) {
			j.delivery.Forget()
			continue
		}
		j.drive(j.delivery)
	}
}
