// Package dispatch copies a stream's messages into a queue, once for each
// receiver. It reads without gaps and commits the copies together with its
// position, so each message is copied once and in order, whatever crashes.
package dispatch

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/queue"
)

const (
	// A round is what has arrived while the last was committed. Ordered flows take
	// large ones, which put many of a key's messages into one segment.
	unorderedRound = 2048
	orderedRound   = 16384
	roundBytes     = 16 << 20
)

// router says what becomes of the messages of a source.
type router interface {
	// open makes an item of a stored message. It changes no state.
	open(ctx context.Context, m *stored) (*item, error)
	// copies returns what to queue for an item, at most fanout. It may change p,
	// which is committed together with them.
	copies(it *item, p *position) []parcel
	fanout() int
	// due says when p next calls for copies of its own, and lapse makes those.
	due(p *position) time.Time
	lapse(p *position, now time.Time) []parcel
}

// parcel is one message for one receiver.
type parcel struct {
	receiver string
	msg      *queue.Message
}

// Dispatcher copies one source stream. Any number may run at once and stay
// right, but they would slow each other down, so one replica leads.
type Dispatcher struct {
	queue  *queue.Queue
	flow   *flows.Flow
	router router
	log    zerolog.Logger
	// Source is the consumer of the source stream.
	Source *pull.Source

	round   int
	trouble atomic.Pointer[error]

	// at is nil until it is read, and after any error.
	at *position
	// last is the delivery that was copied last, if it can vouch for the next.
	last link
	// queued is at least the size of the queue's stream, or negative if unknown.
	queued int64
}

func newDispatcher(keeper *pull.Keeper, bind pull.Bind, q *queue.Queue, f *flows.Flow, r router, round int, log zerolog.Logger) *Dispatcher {
	round = min(round, int(q.Client.NC.MaxPayload())/16) // the position lists up to a round
	return &Dispatcher{
		queue: q, flow: f, router: r, round: round, log: log.With().Str("flow", f.Name).Logger(),
		Source: keeper.Source(pull.NewFixedWindow(round, roundBytes), bind),
	}
}

// Trouble says why it cannot copy, or is nil.
func (d *Dispatcher) Trouble() error {
	if err := d.trouble.Load(); err != nil {
		return *err
	}
	return nil
}

// Lead copies until ctx ends, and then finishes what it has pulled.
func (d *Dispatcher) Lead(ctx context.Context) {
	d.at, d.queued = nil, -1
	defer d.trouble.Store(nil)
	arrivals := make(chan *pull.Delivery, 2*d.round)
	var pulling sync.WaitGroup
	defer pulling.Wait()
	pulling.Go(func() {
		defer close(arrivals)
		d.Source.Run(ctx, func(delivery *pull.Delivery) { arrivals <- delivery })
	})

	var held []*pull.Delivery
	var backoff broker.Backoff
	for open := true; ; {
		var err error
		if held, err = d.pass(ctx, held); err == nil {
			d.trouble.Store(nil)
			backoff = broker.Backoff{}
		} else if d.fail(err); !backoff.Wait(ctx) {
			break
		}
		if !open { // what a long gap still holds back is the next leader's
			break
		}
		held, open = d.collect(arrivals, held, err != nil)
	}
	for delivery := range arrivals {
		held = append(held, delivery)
	}
	for _, delivery := range held {
		delivery.Release()
	}
}

func (d *Dispatcher) fail(err error) {
	d.at = nil
	if isRoutine(err) {
		return
	}
	err = fmt.Errorf("the flow %s cannot copy to %s: %w", d.flow.Name, d.queue.Stream, err)
	d.trouble.Store(&err)
	d.log.Warn().Err(err).Msg("messages stay in their stream")
}

// collect adds what has arrived. It waits only if there is nothing else to do.
func (d *Dispatcher) collect(arrivals <-chan *pull.Delivery, held []*pull.Delivery, busy bool) ([]*pull.Delivery, bool) {
	if len(held) == 0 && !busy {
		var lapse <-chan time.Time
		if due := d.router.due(d.at); !due.IsZero() {
			lapse = time.After(time.Until(due))
		}
		select {
		case delivery, open := <-arrivals:
			if !open {
				return held, false
			}
			held = append(held, delivery)
		case <-lapse:
		}
	}
	for {
		select {
		case delivery, open := <-arrivals:
			if !open {
				return held, false
			}
			held = append(held, delivery)
		default:
			return held, true
		}
	}
}
