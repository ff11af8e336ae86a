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

func TestAKeyStopsShowingAsBlockedWhenItIsNot(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404))
	bed.Run(testbed.Orders(erp.URL, orderByQueue))
	shown := func() []*jetstream.RawStreamMsg { return bed.Messages("REDRIVE_STATE", "redrive._state.blocked.>") }
	for i, body := range []string{"B1", "A1"} {
		publishQueued(bed, body)
		testbed.Until(t, body+" blocks its key", func() bool { return len(shown()) == i+1 })
	}
	late := shown()[1]
	bed.CLI("discard", "--yes", bed.Entries()[1].Key)
	testbed.Until(t, "A is free", func() bool { return len(shown()) == 1 })

	bed.Publish(late.Subject, string(late.Data))

	testbed.Until(t, "the late record is gone", func() bool { return bed.Count("REDRIVE_STATE", late.Subject) == 0 })
	testbed.Contains(t, "what stays", string(shown()[0].Data), `"order_key":"B"`)
}

func loseTickets(t *testing.T, bed *testbed.Bed) {
	t.Helper()
	queue, err := bed.JS.Stream(bed.Context(), "REDRIVE_QUEUE_orders")
	testbed.Must(t, err)
	testbed.Must(t, queue.Purge(bed.Context(), jetstream.WithPurgeSubject("redrive._queue.orders.work.erp.ticket")))
}
