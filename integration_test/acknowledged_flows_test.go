package integration_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/integration_test/testbed"
	"github.com/redrive-nats/redrive/worker"
)

func TestOnlyA202StartsTheWait(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.FailFirst(1, 503))
	bed.Run(testbed.OrdersTo(erp.Keys(ackApplication), "retry: {delay: 50ms}"))
	bed.Publish("orders.created", "7")

	bed.AwaitEvents("completed", 1)
	bed.AwaitIdle()
	testbed.Equal(t, "waits", bed.Events("waiting"), nil)
	testbed.Equal(t, "attempts", testbed.Attempts(erp.Calls()), []int{1, 2})
	testbed.Equal(t, "address without a public URL", erp.Calls()[0].Header.Values("Redrive-Ack-Url"), nil)
}

func TestAHandlerCanDeferAndAcknowledgeLater(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	var subjects testbed.Record[string]
	bed.Run(testbed.OrdersTo("handler: true, "+ackApplication, "concurrency: 1"), worker.WithHandler("erp", func(_ context.Context, m *worker.Message) error {
		if string(m.Data) == "now" {
			return nil
		}
		subjects.Add(m.AckSubject)
		return worker.ErrDeferred
	}))
	for _, payload := range []string{"now", "good", "bad"} {
		bed.Publish("orders."+payload, payload)
	}

	bed.AwaitEvents("waiting", 2)
	good, bad := subjects.All()[0], subjects.All()[1]
	testbed.Must(t, worker.Acknowledge(bed.Context(), bed.NC, good, worker.AckTransient, "soon"))
	testbed.Must(t, worker.Acknowledge(bed.Context(), bed.NC, good, worker.AckPositive, ""))
	testbed.Must(t, worker.Acknowledge(bed.Context(), bed.NC, bad, worker.AckPermanent, "out of stock"))
	bed.AwaitIdle()
	e := bed.AwaitEntries(1)[0]
	testbed.Equal(t, "entry", []string{e.Payload, e.Reason, e.Error}, []string{"bad", "ack_negative", "out of stock"})
	testbed.Equal(t, "deferred calls", len(subjects.All()), 2)
}

func TestANATSReceiversSuccessStartsTheWait(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	requests := bed.Serve("billing.charge", func(m *nats.Msg) { _ = m.Respond(nil) })
	bed.Run(testbed.OrdersTo("nats: {request: billing.charge}, " + ackApplication))
	bed.Publish("orders.created", "7")

	bed.AwaitEvents("waiting", 1)
	bed.Publish(requests.All()[0].Header.Get("Redrive-Ack-Subject"), positiveAck)
	bed.AwaitEvents("completed", 1)
	testbed.Equal(t, "requests", len(requests.All()), 1)
}

func TestAckNoneCompletesWhetherOrNotAnyoneListens(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Run(testbed.OrdersTo("nats: {publish: feed}, ack: none", "events: all"))
	bed.Publish("orders.created", "unheard")
	bed.AwaitEvents("completed", 1)

	feed := bed.Subscribe("feed")
	bed.Publish("orders.created", "heard")
	testbed.Equal(t, "message", string(feed.Await(t, 1)[0].Data), "heard")
	bed.AwaitEvents("completed", 2)
}

func TestEachReceiversAcknowledgmentIsJudgedOnItsOwn(t *testing.T) {
	t.Parallel()
	bed, erp, crm := testbed.New(t), testbed.NewReceiver(t, testbed.Status(202)), testbed.NewReceiver(t, testbed.Status(202))
	bed.Run(testbed.AlsoTo(testbed.OrdersTo(erp.Keys(ackApplication)), "crm", crm.Keys(ackApplication)))
	bed.Publish("orders.created", "7")

	ackBySubject(t, bed, erp.AwaitBody("7"), positiveAck)
	bed.AwaitEvents("completed", 1)
	ackBySubject(t, bed, crm.AwaitBody("7"), `{"status":"permanent"}`)
	testbed.Equal(t, "stored for", bed.AwaitEntries(1)[0].Receiver, "crm")
	bed.AwaitIdle()
	completed := bed.Events("completed")
	testbed.Equal(t, "completed", []any{len(completed), completed[0].Receiver}, []any{1, "erp"})
	erp.ExpectBodies("7")
	crm.ExpectBodies("7")
}

func TestAKeysNextMessageStartsOnlyAfterThePositiveAcknowledgment(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(202))
	bed.Run(testbed.OrdersTo(erp.Keys(ackApplication), orderByQueue))
	publishQueued(bed, "A1", "A2", "A3", "B1")
	bed.AwaitEvents("waiting", 2)
	ackBySubject(t, bed, erp.AwaitBody("A1"), `{"status":"transient"}`)
	bed.AwaitEvents("waiting", 3)
	erp.ExpectBodies("A1", "B1")

	ackBySubject(t, bed, erp.AwaitBody("A1"), positiveAck)
	second := erp.AwaitBody("A2")
	// A repeat of the first must not pass for the second's.
	ackBySubject(t, bed, erp.AwaitBody("A1"), positiveAck)
	ackBySubject(t, bed, second, `{"status":"permanent"}`)
	e := bed.AwaitEntries(1)[0]
	testbed.Equal(t, "entry", e.Payload, "A2")

	bed.CLI("retry", "--no-wait", e.ID)
	redriven := erp.AwaitMatching(2, inQueue("A2"))[1]
	testbed.Linger(time.Second)
	erp.ExpectBodies("A1", "B1", "A2", "A2")
	ackBySubject(t, bed, redriven, positiveAck)
	erp.AwaitBody("A3")
}

func TestALatePositiveAcknowledgmentReleasesAHeldKey(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Reject(202, "A1"))
	bed.Run(testbed.OrdersTo(erp.Keys(ackApplication, "ack_timeout: 1s"), orderByQueue))
	publishQueued(bed, "A1", "A2")
	bed.AwaitEntries(1)
	bed.AwaitHeld(1)
	erp.ExpectBodies("A1")

	ackBySubject(t, bed, erp.AwaitBody("A1"), positiveAck)
	testbed.Equal(t, "calls", testbed.Bodies(erp.Await(2)), []string{"A1", "A2"})
	bed.AwaitEntries(0)
}

func TestARedriveWaitsForItsAcknowledgment(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404))
	bed.Run(testbed.OrdersTo(erp.Keys(ackApplication)))
	bed.Publish("orders.created", "7")
	id := bed.AwaitEntries(1)[0].ID
	erp.Set(testbed.Status(202))

	bed.CLI("retry", "--no-wait", id)
	bed.AwaitEvents("waiting", 1)
	testbed.Equal(t, "entries during the wait", len(bed.Entries()), 1)
	ackBySubject(t, bed, erp.Calls()[1], `{"status":"permanent","detail":"still wrong"}`)
	testbed.Until(t, "the entry tells of the acknowledgment", func() bool { return bed.AwaitEntries(1)[0].Error == "still wrong" })
	bed.AwaitIdle()
	e := bed.Entries()[0]
	testbed.Equal(t, "entry", []any{e.Reason, e.Attempts, e.Redrives}, []any{"ack_negative", 2, 1})

	// The negative acknowledgment of the last redrive says nothing about this one.
	bed.CLI("retry", "--no-wait", id)
	bed.AwaitEvents("waiting", 2)
	ackBySubject(t, bed, erp.Calls()[2], positiveAck)
	bed.AwaitEntries(0)
	bed.AwaitIdle()
	testbed.Equal(t, "attempts", testbed.Attempts(erp.Calls()), []int{1, 2, 3})
	testbed.Equal(t, "escalations", bed.CountEvents("escalated"), 1)
}

func TestARedriveWithoutAcknowledgmentTimesOut(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404))
	bed.Run(testbed.OrdersTo(erp.Keys(ackApplication, "ack_timeout: 1s")))
	bed.Publish("orders.created", "7")
	id := bed.AwaitEntries(1)[0].ID
	erp.Set(testbed.Status(202))

	bed.CLI("retry", "--no-wait", id)
	testbed.Until(t, "the entry tells of the timeout", func() bool { return bed.AwaitEntries(1)[0].Reason == "ack_timeout" })
	bed.AwaitIdle()
	erp.ExpectBodies("7", "7")
}

func TestStoppingARetryLeavesABegunRedriveToItsAcknowledgment(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404))
	bed.Run(testbed.OrdersTo(erp.Keys(ackApplication)))
	bed.Publish("orders.created", "7")
	bed.AwaitEntries(1)
	answer := make(chan struct{})
	erp.Set(func(testbed.Call) testbed.Reply { <-answer; return testbed.Reply{Status: 202} })

	command := testbed.Spawn(t, testbed.Command(t, bed.Env(), "retry", "--all"))
	call := erp.Await(2)[1]
	command.Signal(os.Interrupt)
	command.Wait()
	close(answer)
	bed.AwaitEvents("waiting", 1)
	ackBySubject(t, bed, call, positiveAck)
	bed.AwaitEntries(0)
}
