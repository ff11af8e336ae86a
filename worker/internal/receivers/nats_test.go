package receivers

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/flows"
)

func TestPublishedHeaders(t *testing.T) {
	d := startNATS(t)
	stream := capture(d, jetstream.StreamConfig{})
	r := request("x-tenant", "a", "x-tenant", "b", "a/b", "1", "Nats-Rollup", "all", "nats-expected-stream", "OTHER",
		nats.MsgIdHdr, "pub-1", "redrive-id", "stale", "Redrive-Ack-Subject", "stale", "content-type", "text/xml", contentEncoding, "br")
	deliver(t, open(t, "nats: {publish: 'out.{{ .body.id }}'}, map: '[.body.id]'", d), r)
	got := must(stream.GetMsg(t.Context(), 1))
	equal(t, "the message", got.Subject+" "+string(got.Data), "out.7 [7]")
	equal(t, "the names", strings.Join(slices.Sorted(maps.Keys(got.Header)), " "),
		"Content-Type Nats-Msg-Id Redrive-Attempt Redrive-Flow Redrive-Id Redrive-Message-Id Redrive-Subject x-tenant")
	equal(t, "the values", got.Header.Get(contentType)+strings.Join(got.Header["x-tenant"], ""), jsonType+"ab")
}

func TestPublishDropsOnlyRepeats(t *testing.T) {
	d := startNATS(t)
	stream := capture(d, jetstream.StreamConfig{})
	receiver := open(t, "nats: {publish: out.x}", d)
	again, edited := request(), request()
	again.Attempt, edited.Edits = 2, 1
	deliver(t, receiver, request())
	deliver(t, receiver, again)
	equal(t, "messages after a repeat", stored(t, stream), 1)
	deliver(t, receiver, edited)
	deliver(t, receiver, notification(escalation))

	_, flow, second := load(t, "nats: {publish: out.x}")
	second.Name = "second"
	deliver(t, must(New(flow, second, d)), request())
	equal(t, "messages after an edit, an event and a second receiver", stored(t, stream), 4)

	acknowledged := open(t, "nats: {publish: out.x}, ack: application", d)
	send(t, acknowledged, request(), flows.Deferred, "")
	send(t, acknowledged, again, flows.Deferred, "")
	equal(t, "messages after redriving one that was not acknowledged", stored(t, stream), 6)
}

func TestPublishFailures(t *testing.T) {
	d := startNATS(t)
	receiver := open(t, "nats: {publish: out.x}", d)
	holds(t, send(t, receiver, request(), flows.Transient, flows.ReasonConnection).Record.Error, "out.x", "no stream")

	capture(d, jetstream.StreamConfig{MaxMsgs: 1, MaxMsgSize: 100 << 10, Discard: jetstream.DiscardNew})
	for _, size := range []int{101 << 10, int(d.NC.MaxPayload())} {
		r := request()
		r.Data = make([]byte, size)
		send(t, receiver, r, flows.Permanent, flows.ReasonTooLarge)
	}
	send(t, receiver, request("X-Long", strings.Repeat("x", 65500)), flows.Permanent, flows.ReasonTooLarge)
	must(d.JS.Publish(t.Context(), "out.x", nil))
	holds(t, send(t, receiver, request(), flows.Transient, flows.ReasonConnection).Record.Error, "maximum messages")
}

func TestSubjectFromAMessageCannotBreakTheConnection(t *testing.T) {
	d := startNATS(t)
	r := request()
	r.Data = []byte(`{"id":"` + strings.Repeat("x", 5000) + `"}`)
	receiver := open(t, "nats: {publish: 'out.{{ .body.id }}'}, ack: none", d)
	send(t, receiver, r, flows.Permanent, flows.ReasonExpression)
	deliver(t, receiver, request())
}

func TestPublishWithoutAcknowledgment(t *testing.T) {
	d := startNATS(t, &server.User{Username: "u", Password: "p", Permissions: &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{"denied"}}}})
	holds(t, send(t, open(t, "nats: {publish: denied}, ack: none", d), request(), flows.Transient, flows.ReasonConnection).Record.Error, "denied")

	receiver := open(t, "nats: {publish: out.x}, ack: none", d)
	deliver(t, receiver, request())
	sub := must(d.NC.SubscribeSync("out.x"))
	deliver(t, receiver, request())
	equal(t, "the body", string(must(sub.NextMsg(patience)).Data), payload)
	d.NC.Close()
	send(t, receiver, request(), flows.Transient, flows.ReasonConnection)
}

func TestServiceErrors(t *testing.T) {
	d := startNATS(t)
	receiver := open(t, "nats: {request: out.x}", d)
	holds(t, send(t, receiver, request(), flows.Transient, flows.ReasonConnection).Record.Error, "no responders")

	must(d.NC.Subscribe("out.x", func(m *nats.Msg) {
		reply := nats.NewMsg("")
		if reply.Data = []byte(`{"verdict":"escalate"}`); m.Header.Get("Code") != "" {
			reply.Header = nats.Header{serviceError: {"it broke"}, serviceErrorCode: m.Header["Code"]}
		}
		_ = m.RespondMsg(reply)
	}))
	send(t, receiver, request("Code", "42"), flows.Transient, "service_42")
	holds(t, send(t, receiver, request("Code", "E_BUSY"), flows.Transient, "service_0").Record.Error, "E_BUSY")
	got := send(t, receiver, request("Code", "500"), flows.Permanent, "service_500").Record
	equal(t, "the record", got.Error+got.ResponseBody, `service error 500: it broke{"verdict":"escalate"}`)

	send(t, open(t, "nats: {request: out.x}, ack: application", d), request(), flows.Deferred, "")
	send(t, open(t, "nats: {request: out.x}, outcome: .response.body.verdict", d), request(), flows.Permanent, flows.ReasonRejected)
}

func TestAStreamsPubAckIsNoReply(t *testing.T) {
	d := startNATS(t)
	stream := capture(d, jetstream.StreamConfig{MaxMsgs: 1, Discard: jetstream.DiscardNew})
	impatient := open(t, "nats: {request: out.x}, timeout: 300ms", d)
	send(t, impatient, request(), flows.Transient, flows.ReasonTimeout)
	equal(t, "captured messages", stored(t, stream), 1)
	send(t, impatient, request(), flows.Transient, flows.ReasonTimeout) // now the stream answers that it is full

	must(d.NC.Subscribe("out.x", func(m *nats.Msg) {
		_, _ = stream.Info(t.Context()) // lets the stream answer first
		_ = m.Respond([]byte(`{"stream":"mine","seq":1,"order":7}`))
	}))
	r := request()
	r.Attempt = 2
	holds(t, deliver(t, open(t, "nats: {request: out.x}", d), r).Record.ResponseBody, "mine")
}
