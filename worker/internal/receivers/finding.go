package receivers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/redrive-nats/redrive/flows"
)

// finding is how an attempt went, before it is recorded. Its error may still hold
// secrets, and is nil on success.
type finding struct {
	outcome    flows.Outcome
	reason     flows.Reason
	err        error
	retryAfter time.Duration
}

func transient(reason flows.Reason, err error) finding {
	return finding{outcome: flows.Transient, reason: reason, err: err}
}

func permanent(reason flows.Reason, err error) finding {
	return finding{outcome: flows.Permanent, reason: reason, err: err}
}

func badExpression(err error) finding { return permanent(flows.ReasonExpression, err) }

func codedReason(prefix string, code int) flows.Reason {
	return flows.Reason(prefix + "_" + strconv.Itoa(code))
}

// success is a send that the receiver took; promised means that it will acknowledge.
func (s *spec) success(r *Request, promised bool) finding {
	if s.awaitsAck(r) && (promised || s.Correlate != nil) {
		return finding{outcome: flows.Deferred}
	}
	return finding{outcome: flows.Delivered}
}

// refusal is an answer with an HTTP or service error code.
func (s *spec) refusal(r *Request, prefix string, code int, err error) finding {
	if r.Policy(&s.retry).Retries(code) {
		return transient(codedReason(prefix, code), err)
	}
	return permanent(codedReason(prefix, code), err)
}

var errInterrupted = errors.New("the attempt was interrupted")

// unanswered is an attempt that ended without an answer. ctx is the caller's.
func (s *spec) unanswered(ctx context.Context, err error) finding {
	if errors.Is(ctx.Err(), context.Canceled) {
		return transient(flows.ReasonConnection, errInterrupted)
	}
	if netErr, ok := errors.AsType[net.Error](err); errors.Is(err, context.DeadlineExceeded) || (ok && netErr.Timeout()) {
		return transient(flows.ReasonTimeout, fmt.Errorf("timed out after %v: %w", s.Timeout, err))
	}
	return transient(flows.ReasonConnection, err)
}

// override lets the outcome expression overrule f, the finding by status.
// Where the two agree, the reason by status stands.
func (s *spec) override(r *Request, f finding, response *flows.Response, promised bool) finding {
	outcome, given, err := s.Judge(&r.Scope, response)
	switch {
	case err != nil:
		return badExpression(err)
	case !given:
		return f
	case outcome == flows.Delivered:
		return s.success(r, promised)
	case outcome == f.outcome:
		return f
	case f.err == nil:
		return finding{outcome: outcome, reason: flows.ReasonRejected, err: errRejected}
	default:
		return finding{outcome: outcome, reason: flows.ReasonRejected, err: fmt.Errorf("%w: %w", errRejected, f.err)}
	}
}

var errRejected = errors.New("the outcome expression rejected the response")
