package integration_test

import (
	"strings"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestAReplyLeavesTheEntryOfAMessageThatTheReceiverRefused(t *testing.T) {
	t.Parallel()
	const refused = `{"id":7,"broken":true}`
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Reject(400, refused))
	bed.Run(testbed.OrdersTo(erp.Keys(correlateByOrderID)))
	bed.Publish("orders.created", refused)
	stored := bed.AwaitEntries(1)

	bed.Publish("erp.confirmations", `{"orderId":7,"ok":true}`)
	for _, stream := range []string{"REPLIES_erp", "ACKS"} {
		testbed.Until(t, stream+" is read", func() bool { return bed.Count(bed.Stream(stream), ">") == 0 })
	}
	testbed.Equal(t, "entries", bed.Entries(), stored)
}

func TestAWaitFitsASmallMaxPayload(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, testbed.MaxPayload(16<<10))
	erp := testbed.NewReceiver(t, func(testbed.Call) testbed.Reply {
		return testbed.Reply{Status: 202, Body: strings.Repeat("<a></a>", 600)}
	})
	bed.Run(testbed.OrdersTo(erp.Keys(ackApplication, "ack_timeout: 1s")))
	bed.Publish("orders.created", "order")
	testbed.Equal(t, "reason", bed.AwaitEntries(1)[0].Reason, "ack_timeout")
	erp.ExpectBodies("order")
}

func TestAnAcknowledgmentThatEchoesABearerTokenIsRedacted(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(202))
	bed.Run(testbed.OrdersTo(erp.Keys(ackApplication)))
	bed.Publish("orders.created", "order")
	ackBySubject(t, bed, erp.Await(1)[0], `{"status":"permanent","detail":"refused Bearer abc.DEF-123456!tail|end twice"}`)
	testbed.Equal(t, "error", bed.AwaitEntries(1)[0].Error, "refused Bearer [redacted] twice")
}

func TestWaitsOutliveTheirSetting(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(202))
	first := bed.Run(testbed.OrdersTo(erp.Keys(ackApplication)))
	bed.Publish("orders.created", "order")
	bed.AwaitEvents("waiting", 1)
	first.Stop()

	ackBySubject(t, bed, erp.Calls()[0], positiveAck)
	bed.Run(testbed.Orders(erp.URL))
	bed.AwaitEvents("completed", 1)
	bed.AwaitIdle()
	erp.ExpectBodies("order")
}
