package engine

import (
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/receivers"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// task is one message on its way to one receiver.
type task struct {
	key store.Key
	msg queue.Message
	// attempt is the number that the next attempt gets.
	attempt int
	// seen means that an earlier holder may have stored it or started a wait.
	seen bool
	// lost counts the earlier holders that vanished without a verdict.
	lost int
	// reply is the subject on which a NAK brings the task back.
	reply string
	// lease is set where two holders must not overlap.
	lease *lease

	memo memo
	// remember stores memo for the next holder.
	remember func(memo) error

	// entry and bucket are set for a redrive.
	entry  *store.Entry
	bucket string

	request receivers.Request
	// wait is set with application acknowledgments.
	wait *state.Record[state.Wait]
}

// memo is what the delivery count cannot say.
type memo struct {
	// Strikes counts the attempts, watched by the crash guard, that never returned.
	Strikes int `json:"strikes,omitempty"`
	// Failure is an escalation that the data store has refused so far.
	Failure *failure `json:"failure,omitempty"`
}

// failure is why a message escalates.
type failure struct {
	Attempt   store.Attempt `json:"attempt"`
	Reason    flows.Reason  `json:"reason"`
	Retryable bool          `json:"retryable,omitempty"`
}

// next is what is to become of a delivery.
type next struct {
	kind  kind
	after time.Duration
}

type kind int

const (
	// abandoned: the holder can do nothing more, and the ack wait brings it back.
	abandoned kind = iota
	completed
	escalated
	// retry: an attempt failed, and the next is due after the delay.
	retry
	// parked: it waits for something other than its next attempt.
	parked
	// untried: it goes back at once, and no attempt is spent.
	untried
	// probed: it failed as a probe, and no attempt is spent.
	probed
)

func (n next) finished() bool { return n.kind == completed || n.kind == escalated }

// settle ends a delivery. plain is as in pull.Delivery.Retry.
func (s *Station) settle(d *pull.Delivery, n next, plain bool) {
	switch n.kind {
	case completed, escalated:
		d.Ack()
	case retry:
		d.Retry(n.after, plain)
	case parked:
		d.Park(n.after)
	case untried:
		d.Release()
	case probed:
		s.breaker.shelve(d)
		if !s.gate.current.Load().inOutage() {
			s.breaker.release(allShelved)
		}
	case abandoned:
		d.Forget()
	}
}
