package worker

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/worker/internal/acks"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/receivers"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// Handler is a receiver in Go: func(ctx context.Context, m *Message) error. Nil
// completes the message and any other error retries it; Permanent, RetryAfter
// and ErrDeferred steer. ctx ends with the receiver's timeout.
type Handler = receivers.Handler

// Message is one attempt at a message. It has the fields ID, Flow, Subject,
// Header, Data, Attempt, ConversationID, OrderKey and AckSubject. Its method
// Emit(subject, data) publishes to a stream once the handler has succeeded.
type Message = receivers.Message

// ErrDeferred says that the handler took the message and will answer later with
// Acknowledge. The receiver needs `ack: application`.
var ErrDeferred = receivers.ErrDeferred

// Permanent marks an error that no retry can mend: the message is escalated at once.
func Permanent(err error) error { return receivers.Permanent(err) }

// RetryAfter marks an error whose retry must wait at least d, up to an hour.
func RetryAfter(err error, d time.Duration) error { return receivers.RetryAfter(err, d) }

// AckStatus is what an application acknowledgment reports.
type AckStatus = state.AckStatus

const (
	// AckPositive completes the message.
	AckPositive = state.Positive
	// AckTransient keeps it waiting, with a new timeout.
	AckTransient = state.Transient
	// AckPermanent escalates it, with the detail as its error.
	AckPermanent = state.Permanent
)

// Acknowledge answers a deferred message on its Message.AckSubject, from any
// process and at any time. It returns once NATS has stored the answer.
func Acknowledge(ctx context.Context, nc *nats.Conn, ackSubject string, status AckStatus, detail string) error {
	if ackSubject == "" {
		return errors.New("there is no acknowledgment subject: the receiver needs `ack: application`")
	}
	client, err := broker.New(nc, "")
	if err != nil {
		return err
	}
	return acks.Send(ctx, client, ackSubject, acks.Body{Status: status, Detail: detail})
}
