// Package receivers makes single attempts. A receiver classifies what happened;
// it never retries, waits for a slot or touches a delivery.
package receivers

import (
	"context"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/receivers/redact"
)

// Receiver sends messages to one configured destination. It is safe for
// concurrent use.
type Receiver interface {
	// Send makes one attempt, bounded by the receiver's timeout, and returns
	// promptly once ctx ends. No secret is in the result.
	Send(ctx context.Context, r *Request) Result
	// Close releases connections.
	Close()
}

// Request is one attempt at one message. Send does not keep it.
type Request struct {
	// Scope is the message, as expressions see it.
	flows.Scope
	// Edits counts replacements of the payload.
	Edits int
	// ConversationID and OrderKey are empty where there is none.
	ConversationID, OrderKey string
	// AckSubject and AckURL are set with application acknowledgments.
	AckSubject, AckURL string
	// Notification is the event as JSON when this is a notification. It is the
	// body unless the receiver has a map.
	Notification []byte
	// NotificationID and NotificationAttempt are a notification's own. Its Scope
	// has those of the message that it tells of.
	NotificationID      string
	NotificationAttempt int
	// Trace replaces the message's traceparent when tracing is on.
	Trace string
}

// Result is what came of an attempt.
type Result struct {
	Outcome flows.Outcome
	// Reason is set on failure.
	Reason flows.Reason
	// RetryAfter is the least delay that the receiver asked for.
	RetryAfter time.Duration
	// Unsent marks a transient failure that was no attempt: a stop came before
	// the receiver had any of the message.
	Unsent bool
	// Prints lets an application acknowledgment be cleared of this exchange's secrets.
	Prints []redact.Print
	// Record holds the error and the exchange; the caller fills in number and
	// times. It is nil on flows.Delivered for a first attempt, which keeps the
	// common path free of copies, and set in every other case.
	Record *store.Attempt
}
