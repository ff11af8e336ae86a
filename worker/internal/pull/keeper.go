package pull

import (
	"container/heap"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/redrive-nats/redrive/worker/internal/broker"
)

// Each delayed NAK resets the consumer's only timer, so while they come less
// than 10 ms apart nothing is redelivered, by delay or by ack wait. Two things
// keep retries on time. Delayed NAKs leave in bursts on the wall clock, the same
// on all replicas. And the delay sent is only a backstop, longer by a grace: at
// the due time a plain NAK, the nudge, brings the message back.
const (
	burstEvery = 100 * time.Millisecond
	grace      = 5 * time.Second
	// maxNudges bounds memory. Further retries rely on the server's timer.
	maxNudges = 250_000

	renewEvery = 2 * time.Second
)

// Keeper does what deliveries need as time passes, for all sources of a worker.
type Keeper struct {
	client   *broker.Client
	troubled func(error)
	poke     chan struct{}

	mu      sync.Mutex
	sources []*Source
	// unsent awaits the next burst.
	unsent  []*delayed
	burstAt time.Time
	nudges  byDue
	// known finds a nudge, also for a while after it was sent, when its message returns.
	known map[messageKey]*delayed
}

// NewKeeper returns a keeper that reports each failure of a source to troubled.
func NewKeeper(client *broker.Client, troubled func(error)) *Keeper {
	return &Keeper{client: client, troubled: troubled, poke: make(chan struct{}, 1), known: map[messageKey]*delayed{}}
}

// Trouble says why some source cannot pull, or is nil.
func (k *Keeper) Trouble() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, s := range k.sources {
		if err := s.trouble.Load(); err != nil {
			return *err
		}
	}
	return nil
}

// Run works until ctx ends, which must be after the last delivery was settled.
// It then leaves each waiting retry with the server, at its exact time.
func (k *Keeper) Run(ctx context.Context) {
	renew := time.NewTicker(renewEvery / 2)
	defer renew.Stop()
	next := time.NewTimer(time.Hour)
	defer next.Stop()
	for {
		select {
		case <-renew.C:
			k.renew(time.Now())
		case <-next.C:
		case <-k.poke:
		case <-ctx.Done():
			k.handOver()
			return
		}
		next.Reset(k.pass(time.Now()))
	}
}

func (k *Keeper) renew(now time.Time) {
	k.mu.Lock()
	sources := k.sources
	k.mu.Unlock()
	for _, s := range sources {
		s.renew(now)
	}
}

// pass sends what is due and returns the time until there is more.
func (k *Keeper) pass(now time.Time) time.Duration {
	k.mu.Lock()
	defer k.mu.Unlock()
	for len(k.nudges) > 0 && !k.nudges[0].due.After(now) {
		k.nudge(k.nudges[0], now)
	}
	if len(k.unsent) > 0 && !now.Before(k.burstAt) {
		k.unsent = slices.DeleteFunc(k.unsent, func(d *delayed) bool { return d.over || k.postpone(d, now) })
		k.burstAt = now.Truncate(burstEvery).Add(burstEvery)
	}
	wait := time.Hour
	if len(k.unsent) > 0 {
		wait = k.burstAt.Sub(now)
	}
	if len(k.nudges) > 0 {
		// Not below a millisecond, so that nudges leave a few at a time.
		wait = min(wait, max(k.nudges[0].due.Sub(now), time.Millisecond))
	}
	return wait
}

func (k *Keeper) handOver() {
	now := time.Now()
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, s := range k.sources {
		s.closeOutbox()
	}
	for _, d := range k.unsent {
		if !d.over && !d.nudge {
			k.postpone(d, now)
		}
	}
	for len(k.nudges) > 0 {
		if d := heap.Pop(&k.nudges).(*delayed); !d.over {
			d.nudge = false
			k.postpone(d, now)
		}
	}
}

// send publishes only while connected: a buffered NAK would arrive stale, and
// repeat a message that someone else is working on.
func (k *Keeper) send(reply string, body []byte) bool {
	return k.client.NC.IsConnected() && k.client.NC.Publish(reply, body) == nil
}
