package integration_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestPickChoosesAmongAFlowsReceivers(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	erp, crm, other := testbed.NewReceiver(t, testbed.Status(200)), testbed.NewReceiver(t, testbed.Status(200)), testbed.NewReceiver(t, testbed.Status(200))
	bed.Run(testbed.WithReceiver(testbed.AlsoTo(testbed.Orders(erp.URL, "pick: .body"), "crm", crm.Keys()), "other", other.Keys()) +
		"  leads: {subjects: leads.new, to: other}\n")
	want := map[string]string{`null`: "no_receiver", `"nobody"`: "no_receiver", `"other"`: "no_receiver", `not JSON`: "expression"}
	for _, payload := range append(slices.Collect(maps.Keys(want)), `"erp"`, `["crm"]`, `["erp","crm","erp"]`, `[]`) {
		bed.Publish("orders.created", payload)
	}

	for _, e := range bed.AwaitEntries(len(want)) {
		testbed.Equal(t, "entry of "+e.Payload, []string{e.Key, e.Reason}, []string{"orders._." + e.ID, want[e.Payload]})
	}
	bed.AwaitIdle()
	erp.ExpectBodies(`"erp"`, `["erp","crm","erp"]`)
	crm.ExpectBodies(`["crm"]`, `["erp","crm","erp"]`)
	other.ExpectBodies()
	testbed.Equal(t, "escalations", bed.CountEvents("escalated"), len(want))
	testbed.Equal(t, "messages left in the stream", bed.Count(bed.Stream("FLOW_orders"), ">"), 0)
}

func TestARedrivePicksAgainWithTheCurrentConfiguration(t *testing.T) {
	t.Parallel()
	bed, erp, crm := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200)), testbed.NewReceiver(t, testbed.Status(200))
	file := testbed.Orders(erp.URL, `pick: 'header("ReceiverAddress")'`)
	first := bed.Run(file)
	bed.Publish("orders.created", "7", "ReceiverAddress", "crm")
	e := bed.AwaitEntries(1)[0]
	first.Stop()

	bed.Run(testbed.AlsoTo(file, "crm", crm.Keys()))
	bed.CLI("retry", e.ID)
	testbed.Equal(t, "id", crm.AwaitBody("7").ID, e.ID)
	bed.AwaitEntries(0)
	erp.ExpectBodies()
}

func TestAnEditThatMendsThePickKeepsThePublishedPayload(t *testing.T) {
	t.Parallel()
	const published, mended = `{"to":"typo"}`, `{"to":"erp"}`
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404))
	bed.Run(testbed.Orders(erp.URL, "pick: .body.to"))
	bed.Publish("orders.created", published)
	id := bed.AwaitEntries(1)[0].ID
	bed.CLI("edit", id, "--payload", testbed.WriteFile(t, "mended.json", mended))

	testbed.Equal(t, "output", bed.CLI("retry", id).Stdout, "1 queued\n")
	testbed.Equal(t, "key", erp.AwaitBody(mended).Header.Get("Idempotency-Key"), id+"-edit1")
	bed.AwaitEventCount("escalated", 2)
	e := bed.AwaitEntries(1)[0]
	testbed.Equal(t, "entry", []string{e.Receiver, e.Payload}, []string{"erp", published})
	testbed.Equal(t, "what a redrive would send", bed.CLI("show", id, "--payload").Stdout, mended)
}

func TestAFailingExpressionEscalatesOnlyItsMessage(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
	bed.Run(testbed.OrdersTo(fmt.Sprintf(`http: {url: "%s/orders/{{ .body.id }}"}, map: 'if .body.spin then until(false; .) else {order: .body.id} end'`, erp.URL)))
	for _, payload := range []string{`{"id":1,"spin":true}`, `{"no":"id"}`, `<order/>`, `{"id":12345678901234567890}`, `{"id":"../a?b#c"}`} {
		bed.Publish("orders.created", payload)
	}

	for _, e := range bed.AwaitEntries(3) {
		testbed.Equal(t, "entry of "+e.Payload, []any{e.Reason, e.Attempts}, []any{"expression", 1})
	}
	testbed.Equal(t, "path", erp.AwaitBody(`{"order":12345678901234567890}`).URL.Path, "/orders/12345678901234567890")
	testbed.Equal(t, "escaped path", erp.AwaitBody(`{"order":"../a?b#c"}`).URL.RequestURI(), "/orders/..%2Fa%3Fb%23c")
}

func TestAStreamsPubAckIsNotAServicesReply(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.CreateStream(jetstream.StreamConfig{Name: "AUDIT", Subjects: []string{"billing.>"}})
	bed.Run(testbed.OrdersTo("nats: {request: billing.charge}, timeout: 3s", "retry: {attempts: 1}"))
	bed.Publish("orders.created", "7")
	e := bed.AwaitEntries(1)[0]
	testbed.Equal(t, "requests captured", bed.Count("AUDIT", ">"), 1)

	requests := bed.Serve("billing.charge", func(m *nats.Msg) {
		time.Sleep(100 * time.Millisecond) // The stream answers first.
		_ = m.Respond([]byte("charged"))
	})
	bed.CLI("retry", e.ID)
	testbed.Equal(t, "id", requests.Await(t, 1)[0].Header.Get("Redrive-Id"), e.ID)
	bed.AwaitEntries(0)
}

func TestOneFlowCanFeedAnother(t *testing.T) {
	t.Parallel()
	bed, archive := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
	file := testbed.OrdersTo(`nats: {publish: "archive.{{ .body.region }}"}`)
	bed.Run(testbed.WithReceiver(file, "archive", fmt.Sprintf("http: {url: %q, forward_headers: X-Tenant}", archive.URL)) +
		"  archiving: {subjects: archive.*, to: archive}\n")
	bed.Publish("orders.created", `{"region":"eu"}`, "X-Tenant", "a", "Redrive-Conversation-Id", "t1")

	h := archive.AwaitBody(`{"region":"eu"}`).Header
	testbed.Equal(t, "headers", []string{h.Get("Redrive-Flow"), h.Get("Redrive-Subject"), h.Get("X-Tenant"), h.Get("Redrive-Conversation-Id")},
		[]string{"archiving", "archive.eu", "a", "t1"})
}

func TestAFlowThatWouldFeedItselfIsRefusedAtStart(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	elsewhere := testbed.OrdersTo("nats: {publish: archive.orders}")
	for name, c := range map[string]struct{ file, named string }{
		"its output":      {testbed.OrdersTo("nats: {publish: orders.again}"), "orders.again"},
		"its escalations": {strings.Replace(elsewhere, "orders.>", "redrive.escalated.>", 1), "redrive.escalated"},
		"reply inboxes":   {strings.Replace(elsewhere, "orders.>", "_INBOX.>", 1), "_INBOX"},
		"everything":      {strings.Replace(elsewhere, "orders.>", ">", 1), ">"},
		"through another flow": {
			testbed.WithReceiver(elsewhere, "back", "nats: {publish: orders.back}") + "  archiving: {subjects: archive.*, to: back}\n", "archiving",
		},
	} {
		w := bed.Launch(testbed.WriteFile(t, "flows.yaml", c.file))
		testbed.Equal(t, "exit code for "+name, w.Wait(), 1)
		testbed.Contains(t, "error for "+name, w.Stderr.String(), "flows.yaml:", c.named)
	}
	testbed.Equal(t, "streams created", len(bed.Streams()), 0)
}

func TestAnExceptionHandlerGetsTheEscalationsOfItsFlow(t *testing.T) {
	t.Parallel()
	bed, erp, desk := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404)), testbed.NewReceiver(t, testbed.FailFirst(1, 503))
	bed.Run(testbed.WithReceiver(testbed.Orders(erp.URL), "desk", desk.Keys()) + `
  leads: {subjects: leads.new, to: erp}
  exceptions: {subjects: "redrive.escalated.orders.>", to: desk, retry: {delay: 50ms}}
`)
	bed.Publish("leads.new", "lead")
	bed.Publish("orders.created", "order")

	event := testbed.ParseEvent(t, desk.Await(2)[1].Body)
	testbed.Equal(t, "event", []string{event.Type, event.Reason, event.Key}, []string{"escalated", "http_404", "orders.erp." + erp.AwaitBody("order").ID})
	bed.AwaitIdle()
	testbed.Equal(t, "attempts at the handler", testbed.Attempts(desk.Calls()), []int{1, 2})
	testbed.Equal(t, "escalations still in their stream", bed.CountEvents("escalated"), 2)
}
