//go:build slow

package integration_test

import (
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestAKeyGoesOnAfterItsTicketWasLost(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(503))
	file := testbed.Orders(erp.URL, orderByQueue, "retry: {attempts: 100, delay: 2s, factor: 1}")
	first := bed.Run(file)
	publishQueued(bed, "A1", "A2")
	bed.AwaitEvents("retry", 1)
	first.Stop()
	failed := len(erp.Calls())

	loseTickets(t, bed)
	erp.Set(testbed.Status(200))
	bed.Run(file)
	testbed.Equal(t, "calls", testbed.Bodies(erp.Await(failed + 2)[failed:]), []string{"A1", "A2"})
}

func TestABlockedKeyIsReleasedAfterItsTicketWasLost(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Reject(404, "A1"))
	file := testbed.Orders(erp.URL, orderByQueue)
	first := bed.Run(file)
	publishQueued(bed, "A1", "A2")
	e := bed.AwaitEntries(1)[0]
	first.Stop()

	loseTickets(t, bed)
	testbed.Must(t, bed.KV().Delete(bed.Context(), e.Key))
	bed.Run(file)
	erp.AwaitBody("A2")
}

func loseTickets(t *testing.T, bed *testbed.Bed) {
	t.Helper()
	queue, err := bed.JS.Stream(bed.Context(), "REDRIVE_QUEUE_orders")
	testbed.Must(t, err)
	testbed.Must(t, queue.Purge(bed.Context(), jetstream.WithPurgeSubject("redrive._queue.orders.work.erp.ticket")))
}
