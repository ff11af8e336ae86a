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

	queue, err := bed.JS.Stream(bed.Context(), "REDRIVE_QUEUE_orders")
	testbed.Must(t, err)
	testbed.Must(t, queue.Purge(bed.Context(), jetstream.WithPurgeSubject("redrive._queue.orders.work.erp.ticket")))
	erp.Set(testbed.Status(200))
	bed.Run(file)
	testbed.Equal(t, "calls", testbed.Bodies(erp.Await(failed + 2)[failed:]), []string{"A1", "A2"})
}
