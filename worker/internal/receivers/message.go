package receivers

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// Handler is a receiver in Go. Nil completes the message and any other error
// retries it; Permanent, RetryAfter and ErrDeferred steer. ctx ends with the
// receiver's timeout, and when the handler returns.
type Handler func(ctx context.Context, m *Message) error

// Message is one attempt at a message. Header and Data are the handler's own
// copies, which it may change or keep.
type Message struct {
	// ID is the same on every attempt and redrive.
	ID      string
	Flow    string
	Subject string
	Header  nats.Header
	Data    []byte
	// Attempt counts from 1, and on through redrives.
	Attempt int
	// ConversationID and OrderKey are empty where there is none.
	ConversationID string
	OrderKey       string
	// AckSubject is where a deferred message is acknowledged. It is set with
	// `ack: application`, and is a secret.
	AckSubject string

	mu    sync.Mutex
	emits []emit
}

type emit struct {
	subject string
	data    []byte
}

// Emit publishes a copy of data to a stream once the handler has succeeded, before
// the message is completed. If the stream does not confirm it, or no stream takes
// the subject, the attempt fails. Repeats are deduplicated by the message's id and
// the position of the call, so a handler must emit in the same order every time.
// Emit does nothing after the handler has returned.
func (m *Message) Emit(subject string, data []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.emits = append(m.emits, emit{subject, bytes.Clone(data)})
}

func (m *Message) emitted() []emit {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.emits
}

// ErrDeferred says that the handler took the message and will acknowledge it
// later on Message.AckSubject. The receiver needs `ack: application`.
var ErrDeferred = errors.New("deferred until acknowledged")

// Permanent marks an error that no retry can mend: the message is escalated at
// once. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// RetryAfter marks an error whose retry must wait at least d, up to an hour.
// RetryAfter(nil, d) is nil.
func RetryAfter(err error, d time.Duration) error {
	if err == nil {
		return nil
	}
	return delayedError{err, d}
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

type delayedError struct {
	error
	delay time.Duration
}

func (e delayedError) Unwrap() error { return e.error }
