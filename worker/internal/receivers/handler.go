package receivers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/flows"
)

type handlerReceiver struct {
	spec
	handle Handler
	js     jetstream.JetStream
}

func newHandler(s spec, d Deps) (*handlerReceiver, error) {
	handle := d.Handlers[s.Name]
	if handle == nil {
		return nil, fmt.Errorf("no Go handler has that name; pass worker.WithHandler(%q, ...) to worker.New", s.Name)
	}
	return &handlerReceiver{spec: s, handle: handle, js: d.JS}, nil
}

func (h *handlerReceiver) Close() {}

func (h *handlerReceiver) Send(ctx context.Context, r *Request) Result {
	c, err := h.content(r)
	if err != nil {
		return h.result(r, badExpression(err), transcript{})
	}
	id, attempt := r.own()
	call := &handlerCall{message: Message{
		ID: id, Flow: r.Flow, Subject: r.Subject, Attempt: attempt,
		Header: handlerHeader(r, c), Data: slices.Clone(c.data),
		ConversationID: r.ConversationID, OrderKey: r.OrderKey, AckSubject: r.AckSubject,
	}}
	end := call.run(ctx, h.Timeout, h.handle)
	f := h.judge(ctx, r, end)
	if f.err == nil {
		if emits := call.message.emitted(); len(emits) > 0 {
			f = h.publish(ctx, call.ctx.deadline, r, emits, f)
		}
	}
	return h.result(r, f, transcript{body: end.stack})
}

// handlerHeader copies the published headers, as far as they describe the body.
func handlerHeader(r *Request, c content) nats.Header {
	header := make(nats.Header, len(r.Header))
	for name, values := range r.Header {
		if !r.replaces(name, c) {
			header[name] = slices.Clone(values)
		}
	}
	if c.mediaType != "" {
		header.Set(contentType, c.mediaType)
	}
	if r.Trace != "" {
		header.Set(traceParent, r.Trace)
	}
	return header
}

var errCannotDefer = errors.New("the handler returned ErrDeferred, but its receiver lacks `ack: application`")

func (h *handlerReceiver) judge(ctx context.Context, r *Request, end ending) finding {
	switch {
	case end.err == nil:
		return h.success(r, false)
	case end.stack != nil:
		return transient(flows.ReasonPanic, end.err)
	case end.deferred && (h.awaitsAck(r) || r.isNotification()):
		return h.success(r, true)
	case end.deferred:
		return permanent(flows.ReasonHandler, errCannotDefer)
	case end.late: // even if Permanent: the error may only be the context's
		return h.unanswered(ctx, lateError{end.err})
	case end.permanent:
		return permanent(flows.ReasonHandler, end.err)
	default:
		return finding{outcome: flows.Transient, reason: flows.ReasonHandler, err: end.err, retryAfter: end.delay}
	}
}

// lateError is whatever a handler said after its time was up.
type lateError struct{ error }

func (lateError) Unwrap() error { return context.DeadlineExceeded }

// publish sends the emits one after another, so that none overtakes one that
// failed, and returns success if all were confirmed.
func (h *handlerReceiver) publish(ctx context.Context, deadline time.Time, r *Request, emits []emit, success finding) finding {
	for _, e := range emits {
		if err := checkEmitSubject(e.subject); err != nil {
			return permanent(flows.ReasonHandler, err)
		}
	}
	bounded, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for i, e := range emits {
		var f fields
		f.add(nats.MsgIdHdr, r.idempotencyKey()+"."+h.Name+".emit"+strconv.Itoa(i+1))
		f.addText(conversationID, r.ConversationID)
		f.addTrace(r)
		if err := publishToStream(bounded, h.js, &nats.Msg{Subject: e.subject, Header: f.header(), Data: e.data}); err != nil {
			return h.natsFailure(ctx, fmt.Errorf("emit to %s: %w", e.subject, err))
		}
	}
	return success
}
