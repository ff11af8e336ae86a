package integration_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

const correlateByOrderID = ackApplication + `, correlate: {
    subjects: erp.confirmations, sent: .body.id, reply: .body.orderId,
    status: 'if .body.ok == true then "positive" else "permanent" end'}`

func TestABusinessReplyIsTheAcknowledgment(t *testing.T) {
	t.Parallel()
	for name, ownStream := range map[string]bool{"uncaptured subject": false, "subject of an existing stream": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
			if ownStream {
				bed.CreateStream(jetstream.StreamConfig{Name: "ERP", Subjects: []string{"erp.>"}})
			}
			bed.Run(testbed.OrdersTo(erp.Keys(correlateByOrderID)))
			bed.Publish("orders.created", `{"id":7}`, "Redrive-Conversation-Id", "t7")
			bed.Publish("orders.created", `{"id":"a b.*"}`, "Redrive-Conversation-Id", "t8")
			bed.AwaitEvents("waiting", 2)

			for _, reply := range []string{`not JSON`, `{"ok":true}`, `{"orderId":99,"ok":true}`, `{"orderId":"7","ok":true}`, `{"orderId":"a b.*","ok":false}`} {
				bed.Publish("erp.confirmations", reply)
			}
			testbed.Equal(t, "completed conversation", bed.AwaitEvents("completed", 1)[0].ConversationID, "t7")
			e := bed.AwaitEntries(1)[0]
			testbed.Equal(t, "entry", []string{e.ConversationID, e.Reason}, []string{"t8", "ack_negative"})
			testbed.Contains(t, "selection", bed.CLI("list", "--conversation", "t8").Stdout, e.ID)
			bed.AwaitIdle()
			testbed.Equal(t, "calls", len(erp.Calls()), 2)
		})
	}
}

func TestABusinessReplyCountsBeforeTheResponseAndWhileNoWorkerRuns(t *testing.T) {
	t.Parallel()
	answer := make(chan struct{})
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Gate(answer))
	file := testbed.OrdersTo(erp.Keys(correlateByOrderID, "timeout: 5m"))
	first := bed.Run(file)
	bed.Publish("orders.created", `{"id":1}`)
	erp.Await(1)
	bed.Publish("erp.confirmations", `{"orderId":1,"ok":true}`)
	testbed.Linger(500 * time.Millisecond)
	close(answer)
	bed.AwaitEvents("completed", 1)

	bed.Publish("orders.created", `{"id":2}`)
	erp.Await(2)
	first.Stop()
	bed.Publish("erp.confirmations", `{"orderId":2,"ok":true}`)
	bed.Run(file)
	bed.AwaitEvents("completed", 2)
	testbed.Equal(t, "calls", len(erp.Calls()), 2)
}

func TestAReplyThatMatchesSeveralWaitsCompletesNone(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
	w := bed.Run(testbed.OrdersTo(erp.Keys(correlateByOrderID)))
	for _, payload := range []string{`{"id":7}`, `{"id":7}`, `{"id":8}`} {
		bed.Publish("orders.created", payload)
	}
	bed.AwaitEvents("waiting", 3)

	bed.Publish("erp.confirmations", `{"orderId":7,"ok":true}`)
	w.Log.Await(t, "several")
	bed.Publish("erp.confirmations", `{"orderId":8,"ok":true}`)
	bed.AwaitEvents("completed", 1)
	testbed.Linger(time.Second)
	completed := bed.Events("completed")
	testbed.Equal(t, "completed", []any{len(completed), completed[0].ID}, []any{1, erp.AwaitBody(`{"id":8}`).ID})
}

func TestACorrelationCanBeUsedAgainOnceItsWaitIsOver(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
	bed.Run(testbed.OrdersTo(erp.Keys(correlateByOrderID), "order: {key: .body.id}"))
	bed.Publish("orders.created", `{"id":7}`)
	bed.Publish("orders.changed", `{"id":7}`)

	for sent := 1; sent <= 2; sent++ {
		bed.AwaitEvents("waiting", sent)
		testbed.Equal(t, "completed before the reply", bed.CountEvents("completed"), sent-1)
		bed.Publish("erp.confirmations", `{"orderId":7,"ok":true}`)
		bed.AwaitEvents("completed", sent)
	}
}

func TestALateBusinessReplyRemovesTheEntry(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
	bed.Run(testbed.OrdersTo(erp.Keys(correlateByOrderID, "ack_timeout: 1s")))
	bed.Publish("orders.created", `{"id":7}`)
	testbed.Equal(t, "reason", bed.AwaitEntries(1)[0].Reason, "ack_timeout")

	bed.Publish("erp.confirmations", `{"orderId":7,"ok":true}`)
	bed.AwaitEntries(0)
	testbed.Equal(t, "calls", len(erp.Calls()), 1)
}

func TestTwoReceiversCanTakeTheirRepliesFromOneSubject(t *testing.T) {
	t.Parallel()
	bed, erp, crm := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200)), testbed.NewReceiver(t, testbed.Status(200))
	from := func(sender string) string {
		return ackApplication + `, correlate: {subjects: confirmations, sent: '"` + sender + ` \(.body.id)"', reply: .raw}`
	}
	bed.Run(testbed.AlsoTo(testbed.OrdersTo(erp.Keys(from("erp"))), "crm", crm.Keys(from("crm"))))
	bed.Publish("orders.created", `{"id":7}`)
	bed.AwaitEvents("waiting", 2)

	for i, sender := range []string{"crm", "erp"} {
		bed.Publish("confirmations", sender+" 7")
		testbed.Equal(t, "completed for", bed.AwaitEvents("completed", i+1)[i].Receiver, sender)
	}
}
