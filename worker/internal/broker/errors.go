package broker

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func classify(e *jetstream.APIError) error {
	switch e.ErrorCode {
	case jetstream.JSErrCodeMessageNotFound, codeSequenceNotFound:
		return ErrNotFound
	case jetstream.JSErrCodeStreamWrongLastSequence:
		return ErrConflict
	case codeDeleteFailed:
		// The server has one code for "not there" and for real failures.
		if strings.Contains(e.Description, "no message found") || strings.Contains(e.Description, "EOF") {
			return ErrNotFound
		}
	}
	return e
}

// IsSubjectFull reports whether a publish was refused because its subject
// already has all the messages that the stream allows.
func IsSubjectFull(err error) bool {
	return hasCode(err, codeStoreFailed) && strings.Contains(err.Error(), "per subject")
}

// inFlight reports whether a cluster refused a write because another to its
// subject, or with its id, is still being applied. That decides nothing yet.
func inFlight(err error) bool { return hasCode(err, codeWriteInFlight) || hasCode(err, codeIDInFlight) }

func hasCode(err error, code jetstream.ErrorCode) bool {
	var e *jetstream.APIError
	return errors.As(err, &e) && e.ErrorCode == code
}

// IsRefusal reports whether the server, or its size limit, said no. Any other
// error may be a lost connection or an election, and is worth another try.
func IsRefusal(err error) bool {
	var e *jetstream.APIError
	if errors.As(err, &e) {
		return e.ErrorCode != codeUnavailable && !inFlight(err)
	}
	return errors.Is(err, nats.ErrMaxPayload)
}

// Backoff spaces the tries of something that fails. Its zero value is ready.
type Backoff struct {
	last time.Duration
}

// Wait pauses, for up to half a second, and reports false if ctx ended first. The
// jitter keeps replicas from trying in step.
func (b *Backoff) Wait(ctx context.Context) bool {
	b.last = min(max(2*b.last, 20*time.Millisecond), 500*time.Millisecond)
	return Sleep(ctx, b.last/2+rand.N(b.last/2))
}

// Sleep pauses and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	t := time.NewTimer(d)
	defer t.Stop()
	select {
	case <-t.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
