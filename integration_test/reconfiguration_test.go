package integration_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestAReceiverThatLeavesTheFileKeepsItsBacklog(t *testing.T) {
	t.Parallel()
	bed, erp, down, up := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200)), testbed.NewReceiver(t, testbed.Status(503)), testbed.NewReceiver(t, testbed.Status(200))
	alone := testbed.Orders(erp.URL, "retry: {attempts: 1000, delay: 1s, factor: 1}")
	both := bed.Run(testbed.AlsoTo(alone, "crm", down.Keys()))
	bed.Publish("orders.created", "for both")
	erp.Await(1)
	down.Await(1)
	both.Stop()

	without := bed.Run(alone)
	bed.Publish("orders.created", "for erp")
	erp.Await(2)
	testbed.Contains(t, "status", bed.CLI("status").Stdout, "crm")
	without.Stop()

	bed.Run(testbed.AlsoTo(alone, "crm", up.Keys()))
	up.Await(1)
	bed.AwaitIdle()
	up.ExpectBodies("for both")
	erp.ExpectBodies("for both", "for erp")
}

func TestOrderCanBeTurnedOnAndOffInARollingChange(t *testing.T) {
	t.Parallel()
	const batch = 40
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Slow(50*time.Millisecond))
	old := bed.Run(testbed.Orders(erp.URL, "concurrency: 2"))
	for round, flowKey := range []string{orderByQueue, ""} {
		bed.PublishEach(batch, func(i int) *nats.Msg {
			return testbed.Msg("orders.created", strconv.Itoa(round*batch+i), "Queue", strconv.Itoa(i%4))
		})
		next := bed.Run(testbed.Orders(erp.URL, "concurrency: 2", flowKey))
		erp.Await(round*batch + batch/2)
		old.Stop()
		old = next
	}

	erp.Await(2 * batch)
	bed.AwaitIdle()
	erp.ExpectBodies(testbed.Numbers(2 * batch)...)
}

func TestChangingHoldToSkipReleasesHeldKeys(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Reject(404, "A1"))
	holding := bed.Run(testbed.Orders(erp.URL, orderByQueue))
	publishQueued(bed, "A1", "A2", "A3")
	bed.AwaitEntries(1)
	holding.Stop()

	bed.Run(testbed.Orders(erp.URL, `order: {key: 'header("Queue")', on_escalation: skip}`))
	testbed.Equal(t, "calls", testbed.Bodies(erp.Await(3)), []string{"A1", "A2", "A3"})
}

func TestARetrysCountSurvivesTurningOrderOn(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(503))
	const retry = "retry: {schedule: [50ms, 4s]}"
	unordered := bed.Run(testbed.Orders(erp.URL, retry))
	publishQueued(bed, "A1")
	bed.AwaitEvents("retry", 2)
	unordered.Stop()

	bed.Run(testbed.Orders(erp.URL, retry, orderByQueue))
	bed.AwaitEntries(1)
	testbed.Equal(t, "attempts", testbed.Attempts(erp.Calls()), []int{1, 2, 3})
}

func TestAWaitSurvivesTurningOrderOn(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(202))
	unordered := bed.Run(testbed.OrdersTo(erp.Keys(ackApplication)))
	publishQueued(bed, "A1")
	bed.AwaitEvents("waiting", 1)
	unordered.Stop()

	bed.Run(testbed.OrdersTo(erp.Keys(ackApplication), orderByQueue))
	publishQueued(bed, "A2", "B1")
	erp.AwaitBody("B1")
	testbed.Linger(time.Second)
	erp.ExpectBodies("A1", "B1")
	ackBySubject(t, bed, erp.AwaitBody("A1"), positiveAck)
	testbed.Equal(t, "calls", testbed.Bodies(erp.Await(3)), []string{"A1", "B1", "A2"})
}

func TestChangedSettingsApplyOnRestartAndKeepEveryMessage(t *testing.T) {
	t.Parallel()
	bed, broken, mended := testbed.New(t), testbed.NewReceiver(t, testbed.Status(503)), testbed.NewReceiver(t, testbed.Status(200))
	first := bed.Run(testbed.Orders(broken.URL, "retry: {attempts: 100, delay: 1s, factor: 1}"))
	bed.Publish("orders.created", "failing")
	broken.Await(1)
	first.Stop()
	bed.Publish("orders.created", "queued")

	bed.Run(strings.Replace(testbed.Orders(mended.URL, "max_bytes: 1MiB", "concurrency: 3"), "orders.>", "sales.>", 1))
	bed.Publish("sales.created", "new")
	mended.Await(3)
	mended.ExpectBodies("failing", "queued", "new")
	testbed.Equal(t, "max bytes", bed.StreamInfo(bed.Stream("FLOW_orders")).Config.MaxBytes, 1<<20)
}

func TestTurningOrderOnKeepsTheBacklogAndOrdersIt(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(503))
	const retry = "retry: {attempts: 1000, delay: 1s, factor: 1}"
	unordered := bed.Run(testbed.Orders(erp.URL, retry))
	publishQueued(bed, "B1", "B2")
	erp.Await(2)
	unordered.Stop()
	publishQueued(bed, numbered("A", 1, 30)...)

	erp.Set(testbed.Status(200))
	failed := len(erp.Calls())
	bed.Run(testbed.Orders(erp.URL, retry, orderByQueue))
	erp.Await(failed + 32)
	bed.AwaitIdle()
	testbed.Equal(t, "key A", testbed.Bodies(callsInQueue(erp, "A")), numbered("A", 1, 30))
	testbed.Equal(t, "calls since", len(erp.Calls())-failed, 32)
	for body, calls := range testbed.ByBody(callsInQueue(erp, "B")) {
		testbed.Equal(t, "id of "+body, calls[len(calls)-1].ID, calls[0].ID)
	}
}

func TestTurningOrderOffLosesNoWaitingOrHeldMessage(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	erp := testbed.NewReceiver(t, func(c testbed.Call) testbed.Reply {
		return testbed.Reply{Status: map[string]int{"A1": 404, "B1": 503}[c.Body]}
	})
	const retry = "retry: {attempts: 1000, delay: 1s, factor: 1}"
	ordered := bed.Run(testbed.Orders(erp.URL, retry, orderByQueue))
	publishQueued(bed, slices.Concat(numbered("A", 1, 10), numbered("B", 1, 10))...)
	e := bed.AwaitEntries(1)[0]
	erp.AwaitBody("B1")
	ordered.Stop()
	publishQueued(bed, "C1")

	mended := testbed.NewReceiver(t, testbed.Status(200))
	bed.Run(testbed.Orders(mended.URL, retry))
	bed.CLI("retry", e.ID)
	mended.Await(21)
	bed.AwaitIdle()
	mended.ExpectBodies(slices.Concat(numbered("A", 1, 10), numbered("B", 1, 10), []string{"C1"})...)
}
