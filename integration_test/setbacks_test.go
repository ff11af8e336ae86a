package integration_test

import (
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestOneReceiversOutageDoesNotStopTheTimerForAnother(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	erp, crm := testbed.NewReceiver(t, testbed.Status(503)), testbed.NewReceiver(t, testbed.Status(503))
	flow := []string{"retry: {attempts: 1}"}
	first := bed.Run(testbed.AlsoTo(testbed.Orders(erp.URL, flow...), "crm", crm.Keys()))
	bed.PublishMany("orders.created", 6)
	bed.AwaitEntries(12)
	first.Stop()

	crm.Set(testbed.Status(200))
	flow = append(flow, "concurrency: 1", "redrive: {every: 1s, batch: 2}")
	bed.Run(testbed.AlsoTo(testbed.OrdersTo(erp.Keys("breaker: {after: 1, probe: 1h}"), flow...), "crm", crm.Keys()))
	bed.AwaitEvents("outage", 1)
	bed.AwaitEvents("completed", 6)
}

func TestPurgingAQueueRepeatsNothingFromAnExistingStream(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
	bed.CreateStream(jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}})
	bed.Run(testbed.Orders(erp.URL, "stream: ORDERS", "start: new", "concurrency: 1"))
	bed.Publish("orders.created", "before")
	erp.Await(1)
	testbed.Until(t, "it is acked", func() bool { return bed.Consumers("ORDERS")[0].AckFloor.Stream == 1 })

	queue, err := bed.JS.Stream(bed.Context(), bed.Stream("QUEUE_orders"))
	testbed.Must(t, err)
	testbed.Must(t, queue.Purge(bed.Context()))
	bed.Publish("orders.created", "after")
	erp.AwaitBody("after")
	erp.ExpectBodies("before", "after")
}

func TestWhileStateIsRefusedARateGoesOnAndOrderSaysWhyItWaits(t *testing.T) {
	t.Parallel()
	t.Run("rate", func(t *testing.T) {
		t.Parallel()
		bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
		bed.Run(testbed.OrdersTo(erp.Keys("rate: 100/s")))
		bed.Choke(bed.Stream("STATE"))
		bed.PublishMany("orders.created", 5)
		erp.Await(5)
	})
	t.Run("order", func(t *testing.T) {
		t.Parallel()
		bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
		w := bed.Run(testbed.Orders(erp.URL, orderByQueue))
		relieve := bed.Choke(bed.Stream("STATE"))
		publishQueued(bed, "A1")
		testbed.Until(t, "it is not ready", func() bool { return w.Ready() != nil })
		testbed.Contains(t, "trouble", w.Ready().Error(), "refuses", "orders")
		relieve()
		erp.AwaitBody("A1")
	})
}

func TestAMessageThatPickFailedOnIsRedrivenOncePickIsGone(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
	first := bed.Run(testbed.Orders(erp.URL, `pick: 'header("To")'`))
	bed.Publish("orders.created", "order")
	testbed.Equal(t, "reason", bed.AwaitEntries(1)[0].Reason, "no_receiver")
	first.Stop()

	bed.Run(testbed.Orders(erp.URL))
	bed.CLI("retry", "--all")
	erp.AwaitBody("order")
}

func TestARedriveNeverOvertakesTheEscalationEvent(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.FailFirst(1, 503))
	bed.Run(testbed.Orders(erp.URL, "retry: {attempts: 1}"))
	relieve := bed.Choke(bed.Stream("ESCALATIONS"))
	bed.Publish("orders.created", "order")
	bed.AwaitEntries(1)
	bed.CLI("retry", "--all", "--no-wait")
	testbed.Until(t, "the redrive has come back once", func() bool {
		c := bed.Consumers(bed.Stream("TICKETS"))[0]
		return c.Delivered.Consumer > 1 || c.AckFloor.Stream > 0
	})

	relieve()
	bed.AwaitEvents("completed", 1)
	bed.AwaitIdle()
	testbed.Equal(t, "escalations", bed.CountEvents("escalated"), 1)
	erp.ExpectBodies("order", "order")
}
