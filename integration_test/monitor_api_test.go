package integration_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

type listedMessage struct {
	Key, Flow      string
	Attempts, Held int
}

// all reads a list to its end, two at a time.
func (c *monitorClient) all(path string) (all []listedMessage) {
	c.t.Helper()
	for cursor := ""; ; {
		page := monitorJSON[struct {
			Messages, Entries []listedMessage
			Next              string
		}](c, 200, "GET "+path+"&limit=2"+cursor)
		if len(page.Messages)+len(page.Entries) > 2 {
			c.t.Fatalf("a page of %s is over its limit: %v", path, page)
		}
		if all = slices.Concat(all, page.Messages, page.Entries); page.Next == "" {
			return all
		}
		cursor = "&cursor=" + page.Next
	}
}

type monitorOperation struct {
	ID, Phase string
	Totals    map[string]int
}

func (c *monitorClient) awaitEnd(op monitorOperation) monitorOperation {
	c.t.Helper()
	testbed.Until(c.t, "the operation ends", func() bool {
		op = monitorJSON[monitorOperation](c, 200, "GET /api/operations/"+op.ID)
		return op.Phase != "running"
	})
	return op
}

func (c *monitorClient) operate(request string) map[string]int {
	c.t.Helper()
	op := c.awaitEnd(monitorJSON[monitorOperation](c, 202, request))
	testbed.Equal(c.t, "phase of "+request, op.Phase, "finished")
	return op.Totals
}

func TestTheMonitorShowsMessagesOfEveryStatus(t *testing.T) {
	t.Parallel()
	s := newMonitorScene(t)
	for filter, want := range map[string]int{
		"entries?since=1h": 6, "entries?until=1h": 0, "entries?flow=orders&receiver=erp": 5, "entries?reason=http_4xx": 1,
		"entries?custom-status=MaxRetriesExceeded": 4, "entries?conversation=c-2": 1, "entries?error=maintenance": 4,
		"entries?contains=%22id%22": 3, "entries?order_key=acme": 1, "entries?id=" + s.keys[markup]: 1,
		"messages?status=escalated": 6, "messages?error=tax+code": 1, "messages?contains=invoice": 1,
		"messages?status=retrying": 2, "messages?status=retrying&flow=orders": 0, "messages?status=retrying&error=maintenance": 2,
		"messages?status=waiting": 1, "messages?status=waiting&until=1h": 0, "messages?status=held&order_key=other": 0,
		"messages?status=completed": 1, "messages?status=discarded": 0,
	} {
		testbed.Equal(t, "messages in "+filter, len(s.api.all("/api/"+filter)), want)
		_, query, _ := strings.Cut(filter, "?")
		testbed.Equal(t, "rows for "+query, strings.Count(s.api.expect(200, "GET /messages?"+query), `scope="row"`), want)
	}
	invoice := s.keys["<invoice><id>1</id></invoice>"]
	testbed.Equal(t, "held", s.api.all("/api/messages?status=held"), []listedMessage{{Key: invoice, Flow: "invoices", Held: 2}})
	testbed.Equal(t, "attempts of a retrying message", s.api.all("/api/messages?status=retrying")[0].Attempts, 2)

	flaky := s.api.all("/api/messages?status=completed")[0].Key
	s.api.expect(200, "GET /api/messages/"+flaky, `"status":"completed"`, "in maintenance")
	s.api.expect(200, "GET /messages/"+flaky, "Attempt 1", "in maintenance", "erp-2", "Redrive-Attempt", "Attempt 2", "Completed")
	s.api.expect(200, "GET /messages/"+s.api.all("/api/messages?status=retrying")[0].Key, "Next attempt")
	s.api.expect(200, "GET /messages/"+s.api.all("/api/messages?status=waiting")[0].Key, "Acknowledgment due")
	s.api.expect(200, "GET /messages/"+invoice, "XML, ", "\n  &lt;id&gt;1&lt;/id&gt;\n")
	s.api.expect(200, "GET /messages/"+s.keys["\x00\xff"], "00 ff")
	s.api.expect(200, "GET /api/messages/"+invoice, `"order_key":"acme"`)
	s.api.expect(200, "GET /api/entries/"+s.keys["\x00\xff"], `"payload_base64":"AP8="`)
	s.api.expect(200, "GET /api/entries/groups?limit=1", `"count":4`, `"next":"1"`)
	s.api.expect(200, "GET /api/flows?limit=3&cursor=3", `{"flows":[{"name":"shipments"`)
	s.api.expect(200, "GET /api/flows/invoices", `"blocked_keys":1`)
	s.api.expect(200, "GET /flows/invoices", "acme", invoice, "36m15s", "order.on_escalation")
	s.api.expect(200, "GET /api/openapi.yaml", "openapi: 3.1")
	testbed.Until(t, "the custom statuses are counted", func() bool {
		return strings.Contains(s.api.expect(200, "GET /api/overview"), `{"name":"MaxRetriesExceeded","entries":4}`)
	})

	checkLongLog(t, s)
	t.Run("metrics", func(t *testing.T) { checkSceneMetrics(t, s) })
	t.Run("text stays text", func(t *testing.T) { checkTextStaysText(t, s) })
	t.Run("bad requests", func(t *testing.T) { checkBadRequests(t, s) })
	t.Run("strangers", func(t *testing.T) { checkStrangers(t, s) })
	testbed.Equal(t, "entries after all refused requests", len(s.Entries()), 6)
	s.api.expect(200, "POST /api/flows/orders/resume", `"changed":false`)
}

func TestTheAPIChangesTheWholeInstallationFromAnyReplica(t *testing.T) {
	t.Parallel()
	s := newMonitorScene(t)
	other := &monitorClient{t, s.Start(s.file).URL}

	s.api.expect(200, "POST /api/flows/orders/pause", `"changed":true`)
	testbed.Equal(t, "a redrive in a pause", other.operate("POST /api/entries/redrive?flow=orders"), map[string]int{"skipped": 5})
	other.expect(200, "GET /", "Paused", "flows/orders/resume")
	other.expect(200, "POST /api/flows/orders/resume", `"changed":true`)

	slow := monitorJSON[monitorOperation](s.api, 202, "POST /api/entries/redrive?all=true&rate=0.001")
	other.expect(200, "POST /api/operations/"+slow.ID+"/stop")
	testbed.Equal(t, "phase after a stop", other.awaitEnd(slow).Phase, "stopped")

	first := s.keys[`{"id":1}`]
	testbed.Equal(t, "status of an edit", s.api.ask("PUT /api/entries/"+first+"/payload", "good").status, 200)
	testbed.Equal(t, "payload", other.expect(200, "GET /api/entries/"+first+"/payload"), "good")
	testbed.Equal(t, "original", other.expect(200, "GET /api/entries/"+first+"/payload?original=true"), `{"id":1}`)
	testbed.Equal(t, "redrives", s.api.operate("POST /api/entries/redrive?id="+first+"&id="+s.keys[`{"id":2}`]), map[string]int{"delivered": 1, "failed": 1})

	counted := monitorJSON[struct {
		Entries int
		AsOf    string `json:"as_of"`
	}](other, 200, "GET /api/entries/count")
	testbed.Equal(t, "count", counted.Entries, 5)
	s.Publish("orders.created", "after the count")
	s.AwaitEntries(6)
	testbed.Equal(t, "discards", other.operate("POST /api/entries/discard?all=true&as_of="+url.QueryEscape(counted.AsOf)), map[string]int{"discarded": 5})
	testbed.Equal(t, "what is left", s.AwaitEntries(1)[0].Payload, "after the count")
	testbed.Equal(t, "listed discards", len(s.api.all("/api/messages?status=discarded")), 5)

	// The held invoices have gone out, and the counts outlive the replica that made them.
	s.erp.AwaitMatching(4, func(c testbed.Call) bool { return c.Body == "good" })
	s.worker.Stop()
	other.awaitTotals(monitorTotals{Escalated: 1, Retrying: 2, Waiting: 1}, 5)
}

// checkLongLog buries the scene's events under more than the monitor reads at once.
func checkLongLog(t *testing.T, s *monitorScene) {
	s.PublishEach(520, func(i int) *nats.Msg {
		event := fmt.Sprintf(`{"type":"completed","flow":"orders","receiver":"erp","id":"%d"}`, i)
		return testbed.Msg(fmt.Sprint("redrive.completed.orders.erp.", i), event)
	})
	testbed.Equal(t, "retrying messages", len(s.api.all("/api/messages?status=retrying")), 2)
	var listed, logged []string
	for cursor, more := "", true; more; {
		page := monitorJSON[struct {
			Messages []struct{ ID string }
			Next     string
		}](s.api, 200, "GET /api/messages?status=completed&limit=515"+cursor)
		for _, m := range page.Messages {
			listed = append(listed, m.ID)
		}
		cursor, more = "&cursor="+page.Next, page.Next != ""
	}
	for _, m := range slices.Backward(s.Messages(s.Stream("LOG"), "redrive.completed.>")) {
		logged = append(logged, strings.TrimPrefix(m.Subject, "redrive.completed.orders.erp."))
	}
	testbed.Equal(t, "completed messages", listed, logged)
}

func TestAnIdLeadsToEachOfItsReceivers(t *testing.T) {
	t.Parallel()
	bed, down := testbed.New(t), testbed.NewReceiver(t, testbed.Status(400))
	api := &monitorClient{t, bed.Start(testbed.AlsoTo(testbed.Orders(down.URL), "crm", down.Keys())).URL}
	bed.Publish("orders.created", "an order")
	entries := bed.AwaitEntries(2)
	api.expect(200, "GET /messages/"+entries[0].ID, "messages/"+entries[0].Key, "messages/"+entries[1].Key)
	api.expect(400, "GET /api/entries/"+entries[0].ID+"/payload", entries[0].Key, entries[1].Key)

	_, err := bed.KV().PutString(bed.Context(), "orders.erp.foreign", "not an entry")
	testbed.Must(t, err)
	api.expect(200, "GET /api/entries", `"unreadable":1`)
	api.expect(200, "GET /messages", "cannot be read as an entry")
	api.expect(409, "GET /messages/orders.erp.foreign", "unreadable")
}
