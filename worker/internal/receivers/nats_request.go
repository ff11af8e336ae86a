package receivers

import (
	"context"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/flows"
)

// The headers by which a NATS service reports an error.
const (
	serviceError     = "Nats-Service-Error"
	serviceErrorCode = "Nats-Service-Error-Code"
)

type requester struct {
	spec
	inbox *inbox
}

func (q *requester) Close() { q.inbox.close() }

func (q *requester) Send(ctx context.Context, r *Request) Result {
	msg, err := q.natsMessage(r)
	if err != nil {
		return q.result(r, badExpression(err), transcript{})
	}
	reply, err := q.inbox.request(ctx, msg, q.Timeout)
	if err != nil {
		f := q.natsFailure(ctx, fmt.Errorf("request to %s: %w", msg.Subject, err))
		return q.result(r, f, transcript{request: msg.Header})
	}
	f, code := q.judge(r, reply)
	if q.Outcome != nil {
		f = q.override(r, f, &flows.Response{Status: code, Header: reply.Header, Data: reply.Data}, true)
	}
	return q.result(r, f, transcript{status: code, request: msg.Header, response: reply.Header, body: reply.Data})
}

// judge also returns the error code, which is 0 if there is none or it is no number.
func (q *requester) judge(r *Request, reply *nats.Msg) (finding, int) {
	headers := flows.Scope{Header: reply.Header}
	text, given := headers.HeaderValue(serviceError), headers.HeaderValue(serviceErrorCode)
	if text == "" && given == "" && reply.Header[serviceError] == nil {
		return q.success(r, true), 0
	}
	err := fmt.Errorf("service error %s: %s", given, text)
	code, convErr := strconv.Atoi(given)
	if convErr != nil || code < 0 {
		code = 0
	}
	if code < 400 || code > 599 {
		return transient(codedReason("service", code), err), code
	}
	return q.refusal(r, "service", code, err), code
}
