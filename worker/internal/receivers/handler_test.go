package receivers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/flows"
)

func handled(h Handler) Deps { return Deps{Handlers: map[string]Handler{"erp": h}} }

func returning(err error) Deps { return handled(func(context.Context, *Message) error { return err }) }

func TestHandlerErrorsSteer(t *testing.T) {
	busy := errors.New("busy")
	with := func(err error) Receiver { return open(t, "handler: true", returning(err)) }
	deliver(t, with(Permanent(RetryAfter(nil, time.Hour))), request())
	equal(t, "the error", send(t, with(fmt.Errorf("charge: %w", Permanent(busy))), request(), flows.Permanent, flows.ReasonHandler).Record.Error, "charge: busy")
	equal(t, "the delay", send(t, with(RetryAfter(busy, time.Minute)), request(), flows.Transient, flows.ReasonHandler).RetryAfter, time.Minute)
	send(t, with(context.DeadlineExceeded), request(), flows.Transient, flows.ReasonHandler)
	send(t, with(errors.New("")), request(), flows.Transient, flows.ReasonHandler)
	equal(t, "errors.Is", errors.Is(Permanent(RetryAfter(busy, 0)), busy), true)
}

func TestHandlerDefers(t *testing.T) {
	receiver := open(t, "handler: true, ack: application", returning(ErrDeferred))
	send(t, receiver, request(), flows.Deferred, "")
	deliver(t, receiver, notification(escalation))
	deliver(t, open(t, "handler: true, ack: application", returning(nil)), request())
	holds(t, send(t, open(t, "handler: true", returning(ErrDeferred)), request(), flows.Permanent, flows.ReasonHandler).Record.Error, "ack: application")
}

func TestHandlerThatCrashes(t *testing.T) {
	for want, h := range map[string]Handler{
		"panic: boom":    func(context.Context, *Message) error { panic("boom") },
		"runtime.Goexit": func(context.Context, *Message) error { runtime.Goexit(); return nil },
		"nil pointer":    func(context.Context, *Message) error { return (*fs.PathError)(nil) },
	} {
		got := send(t, open(t, "handler: true", handled(h)), request(), flows.Transient, flows.ReasonPanic).Record
		holds(t, got.Error, want)
		holds(t, got.ResponseBody, "goroutine ")
	}
}

func TestHandlerContext(t *testing.T) {
	send(t, open(t, "handler: true, timeout: 50ms", handled(func(ctx context.Context, _ *Message) error {
		child, cancel := context.WithCancel(ctx)
		defer cancel()
		<-child.Done()
		return Permanent(errors.New("gave up"))
	})), request(), flows.Transient, flows.ReasonTimeout)

	type key struct{}
	kept := make(chan context.Context, 1)
	receiver := open(t, "handler: true", handled(func(ctx context.Context, _ *Message) error { kept <- ctx; return nil }))
	receiver.Send(context.WithValue(t.Context(), key{}, "value"), request())
	ctx := next(t, kept)
	equal(t, "the value", ctx.Value(key{}), "value")
	equal(t, "the context afterwards", ctx.Err(), context.Canceled)
}

func TestHandlerCannotChangeTheMessage(t *testing.T) {
	receiver := open(t, "handler: true", handled(func(_ context.Context, m *Message) error {
		clear(m.Data)
		clear(m.Header["X-Tenant"])
		m.Header.Set("X-New", "1")
		return nil
	}))
	deliver(t, receiver, request())
	r := request("X-Tenant", "a")
	deliver(t, receiver, r)
	equal(t, "the message", fmt.Sprint(r.Header, string(r.Data)), "map[X-Tenant:[a]]"+payload)
}

func TestMissingHandlerStopsTheStart(t *testing.T) {
	_, flow, r := load(t, "handler: true")
	_, err := New(flow, r, Deps{})
	holds(t, fmt.Sprint(err), `WithHandler("erp"`)
}

func TestEmit(t *testing.T) {
	d := startNATS(t)
	stream := capture(d, jetstream.StreamConfig{})
	d.Handlers = handled(func(_ context.Context, m *Message) error {
		m.Emit("out.first", m.Data)
		clear(m.Data)
		m.Emit(m.OrderKey, nil)
		if m.Attempt == 1 {
			return errors.New("not yet")
		}
		return nil
	}).Handlers
	receiver := open(t, "handler: true", d)
	emitting := func(subject string, attempt, edits int) *Request {
		r := request()
		r.OrderKey, r.Attempt, r.Edits, r.ConversationID = subject, attempt, edits, "talk"
		return r
	}
	send(t, receiver, emitting("out.second", 1, 0), flows.Transient, flows.ReasonHandler)
	for _, subject := range []string{"", "out.*", "out. x", "$JS.x", "out." + strings.Repeat("x", 5000)} {
		send(t, receiver, emitting(subject, 2, 0), flows.Permanent, flows.ReasonHandler)
	}
	equal(t, "emits of failed attempts", stored(t, stream), 0)

	holds(t, send(t, receiver, emitting("nowhere", 2, 0), flows.Transient, flows.ReasonConnection).Record.Error, "emit to nowhere", "no stream")
	deliver(t, receiver, emitting("out.second", 3, 0))
	deliver(t, receiver, emitting("out.second", 4, 0))
	equal(t, "emits after repeats", stored(t, stream), 2)
	first := must(stream.GetMsg(t.Context(), 1))
	equal(t, "the first emit", first.Subject+string(first.Data)+first.Header.Get(conversationID), "out.first"+payload+"talk")

	deliver(t, receiver, emitting("out.second", 5, 1))
	equal(t, "emits after an edit", stored(t, stream), 4)
}
