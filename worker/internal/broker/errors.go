package broker

import (
	"errors"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/store/jsapi"
)

var (
	// ErrNotFound means that the stream has no such message.
	ErrNotFound = errors.New("no such message")
	// ErrUnreadable means that a stored message is in no format that this version knows.
	ErrUnreadable = errors.New("not in a format that this version knows")
	// ErrConflict means that a guarded write lost to another.
	ErrConflict = errors.New("changed by another writer")
)

// Error codes of the server that nats.go does not name.
const (
	codeUnavailable      jetstream.ErrorCode = 10008
	codeSequenceNotFound jetstream.ErrorCode = 10043
	codeDeleteFailed     jetstream.ErrorCode = 10057
	codeStoreFailed      jetstream.ErrorCode = 10077
	codeIDInFlight       jetstream.ErrorCode = 10158
	codeWriteInFlight    jetstream.ErrorCode = 10164
)

// classify turns the refusals that are answers into this package's errors.
func classify(err error) error {
	switch jsapi.Code(err) {
	case jetstream.JSErrCodeMessageNotFound, codeSequenceNotFound:
		return ErrNotFound
	case jetstream.JSErrCodeStreamWrongLastSequence:
		return ErrConflict
	case codeDeleteFailed:
		// The server has one code for "not there" and for real failures.
		if strings.Contains(err.Error(), "no message found") || strings.Contains(err.Error(), "EOF") {
			return ErrNotFound
		}
	}
	return err
}

// IsSubjectFull reports whether a publish was refused because its subject
// already has all the messages that the stream allows.
func IsSubjectFull(err error) bool {
	return jsapi.Code(err) == codeStoreFailed && strings.Contains(err.Error(), "per subject")
}

// inFlight reports whether a cluster refused a write because another to its
// subject, or with its id, is still being applied. That decides nothing yet.
func inFlight(err error) bool {
	return jsapi.Code(err) == codeWriteInFlight || jsapi.Code(err) == codeIDInFlight
}

// IsUnavailable reports whether a cluster said that it has no leader for the request.
func IsUnavailable(err error) bool { return jsapi.Code(err) == codeUnavailable }

// IsRefusal reports whether the server, or its size limit, said no. Any other
// error may be a lost connection or an election, and is worth another try.
func IsRefusal(err error) bool {
	var e *jetstream.APIError
	if errors.As(err, &e) {
		return !IsUnavailable(e) && !inFlight(err)
	}
	return errors.Is(err, nats.ErrMaxPayload)
}
