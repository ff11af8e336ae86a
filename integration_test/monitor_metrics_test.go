package integration_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func checkSceneMetrics(t *testing.T, s *monitorScene) {
	var want []string
	for _, line := range []string{
		"entries orders erp 5", "escalations_total orders erp 5", "retrying_messages contacts erp 2", "backlog_messages orders erp 0",
		"held_messages invoices erp 2", "blocked_keys invoices erp 1", "awaiting_ack_messages shipments warehouse 1",
		"breaker_open orders erp 0", "store_write_failures_total orders erp 0", "oldest_entry_age_seconds contacts erp 0",
		"attempt_duration_seconds_count orders erp 13", "delivery_duration_seconds_count orders erp 2", "replicas orders erp 1",
	} {
		f := strings.Fields(line)
		want = append(want, fmt.Sprintf("\nredrive_%s{flow=%q,receiver=%q} %s\n", f[0], f[1], f[2], f[3]))
	}
	var metrics string
	testbed.Until(t, "a scrape reads NATS in time", func() bool {
		_, metrics = s.worker.Get("/metrics")
		return strings.Contains(metrics, "\nredrive_status_readable 1\n") // not its HELP line
	})
	testbed.Contains(t, "metrics", metrics, append(want, `redrive_attempts_total{flow="orders",outcome="transient",receiver="erp"} 11`)...)
	for _, text := range []string{"acme", "intruder", "MaxRetriesExceeded", "orders.created"} {
		if strings.Contains(metrics, text) {
			t.Errorf("the metrics hold %q, which is from a message", text)
		}
	}
}

func TestAnOutageShowsInTheMonitorAndTheMetrics(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(503))
	api := &monitorClient{t, bed.Start(testbed.OrdersTo(erp.Keys("breaker: {after: 2, probe: 1h}"))).URL}
	bed.PublishMany("orders.created", 3)
	for path, text := range map[string]string{
		"/": "Outage of erp", "/flows/orders": "Outage, began", "/api/overview": `"outage":true`,
		"/metrics": `redrive_breaker_open{flow="orders",receiver="erp"} 1`,
	} {
		testbed.Until(t, path+" shows the outage", func() bool { return strings.Contains(api.ask("GET "+path, "").body, text) })
	}
}

func TestTheMonitorAndTheMetricsSayWhenNATSIsAway(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	worker := bed.Start(testbed.Orders(testbed.NewReceiver(t, testbed.Status(200)).URL))
	api := &monitorClient{t, worker.URL}
	api.expect(200, "GET /messages", "The data store is empty")
	bed.StopNATS()
	worker.AwaitNotReady()
	testbed.Until(t, "the overview fails", func() bool { return api.askOnce("GET /", "").status == 503 })
	testbed.Contains(t, "a list", api.askOnce("GET /messages", "").body, "NATS cannot be read")
	testbed.Equal(t, "status of the API", api.askOnce("GET /api/entries", "").status, 503)
	api.expect(200, "GET /metrics", "redrive_status_readable 0", "redrive_attempts_total")
}
