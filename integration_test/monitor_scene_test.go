package integration_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// markup would show as elements if a page did not escape it.
const markup = `</pre></textarea>"><b id=intruder>bold</b>`

const sceneFlows = `
receivers:
  erp: {http: {url: %[1]q}}
  warehouse: {http: {url: %[2]q}, ack: application}
flows:
  orders:
    subjects: orders.>
    to: erp
    retry: {schedule: [10ms]}
    store: {custom_status: '{{ header("Label") // "MaxRetriesExceeded" }}'}
  invoices: {subjects: invoices.>, to: erp, order: {key: 'header("Queue")'}}
  contacts: {subjects: contacts.>, to: erp, retry: {schedule: [10ms, 1h]}}
  shipments: {subjects: shipments.>, to: warehouse}
`

// monitorScene has messages of every status: 6 escalated, 2 retrying, 1 awaiting
// an acknowledgment, 2 held and 2 completed, one of them after a failure.
type monitorScene struct {
	*testbed.Bed
	erp    *testbed.Receiver
	file   string
	worker *testbed.Process
	api    *monitorClient
	// keys maps each payload to its entry.
	keys map[string]string
}

func newMonitorScene(t *testing.T) *monitorScene {
	t.Helper()
	s := &monitorScene{Bed: testbed.New(t), erp: testbed.NewReceiver(t, sceneReply), keys: map[string]string{}}
	s.file = fmt.Sprintf(sceneFlows, s.erp.URL, testbed.NewReceiver(t, testbed.Status(http.StatusAccepted)).URL)
	s.worker = s.Start(s.file)
	s.api = &monitorClient{t: t, url: s.worker.URL}
	for id := 1; id <= 3; id++ {
		s.Publish("orders.created", fmt.Sprintf(`{"id":%d}`, id), "Redrive-Conversation-Id", fmt.Sprint("c-", id))
	}
	s.Publish("orders.created", markup, "Label", markup, "Redrive-Conversation-Id", markup)
	s.Publish("orders.created", "\x00\xff")
	s.Publish("orders.created", "good")
	s.Publish("orders.created", "flaky")
	for _, body := range []string{"<invoice><id>1</id></invoice>", "good", "good"} {
		s.Publish("invoices.issued", body, "Queue", "acme")
	}
	s.PublishMany("contacts.changed", 2)
	s.Publish("shipments.new", "parcel")
	for _, e := range s.AwaitEntries(6) {
		s.keys[s.Payload(e)] = e.Key
	}
	s.AwaitEvents("retry", 10)
	s.AwaitEvents("escalated", 6)
	s.api.awaitTotals(monitorTotals{Escalated: 6, Retrying: 2, Waiting: 1, Held: 2}, 2)
	return s
}

func sceneReply(c testbed.Call) testbed.Reply {
	switch {
	case c.Body == "good", c.Body == "flaky" && c.Attempt > 1:
		return testbed.Reply{}
	case c.Body == markup:
		return testbed.Reply{Status: 503, Body: markup, Header: http.Header{"X-Note": {markup}}}
	case c.Header.Get("Redrive-Flow") == "invoices":
		return testbed.Reply{Status: 422, Body: "<error>unknown tax code</error>"}
	}
	return testbed.Reply{Status: 503, Body: `{"error":"in maintenance"}`, Header: http.Header{"X-Node": {"erp-2"}}}
}
