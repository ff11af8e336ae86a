package integration_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

const probeInterval = 200 * time.Millisecond

// openBreaker starts replicas, and fails messages until the receiver is in outage.
func openBreaker(t *testing.T, replicas int) (*testbed.Bed, *testbed.Receiver) {
	t.Helper()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(503))
	for range replicas {
		bed.Run(testbed.OrdersTo(erp.Keys(fmt.Sprintf("breaker: {after: 3, probe: %v}", probeInterval)), "retry: {attempts: 4, delay: 1s, factor: 1}"))
	}
	bed.PublishMany("orders.created", 3*replicas)
	bed.AwaitEvents("outage", 1)
	return bed, erp
}

func TestProbesChangeMessagesAndSpendNoAttempt(t *testing.T) {
	t.Parallel()
	bed, erp := openBreaker(t, 1)
	bed.Publish("orders.created", "fresh")

	// More probes than the four messages have attempts.
	probed := testbed.ByBody(erp.Await(3 + 20)[3:])
	if len(probed) < 2 {
		t.Errorf("every probe used the same message")
	}
	testbed.Equal(t, "entries during the outage", bed.Entries(), nil)

	erp.Set(testbed.Status(200))
	bed.AwaitEvents("restored", 1)
	bed.AwaitIdle()
	testbed.Equal(t, "entries", bed.Entries(), nil)
	testbed.Equal(t, "attempt numbers of the fresh message", slices.Compact(testbed.Attempts(testbed.ByBody(erp.Calls())["fresh"])), []int{1})
}

func TestAnOutageIsAnnouncedOnceAndProbedOncePerIntervalByAllReplicas(t *testing.T) {
	t.Parallel()
	const replicas, backlog = 3, 30
	bed, erp := openBreaker(t, replicas)
	testbed.Linger(2 * time.Second) // Every replica hears of it.
	start, before := time.Now(), len(erp.Calls())
	bed.PublishEach(backlog, func(i int) *nats.Msg { return testbed.Msg("orders.created", fmt.Sprint("backlog ", i)) })

	const probes = 15
	erp.Await(before + probes)
	if took := time.Since(start); took < (probes-3)*probeInterval {
		t.Errorf("%d probes in %v, at one per %v", probes, took, probeInterval)
	}
	erp.Set(testbed.Status(200))
	bed.AwaitEvents("restored", 1)
	bed.AwaitIdle()
	testbed.Equal(t, "different messages", len(testbed.ByBody(erp.Calls())), 3*replicas+backlog)
	for _, kind := range []string{"outage", "restored"} {
		events := bed.Events(kind)
		testbed.Equal(t, kind, []any{len(events), events[0].On}, []any{1, "redrive." + kind + ".orders.erp._"})
	}
}

func TestAMessageThatAlwaysFailsCannotKeepTheBreakerOpen(t *testing.T) {
	t.Parallel()
	bed, erp := openBreaker(t, 1)
	erp.Set(testbed.Reject(503, "0", "1"))

	bed.AwaitEvents("restored", 1)
	for _, e := range bed.AwaitEntries(2) {
		testbed.Equal(t, "attempts of "+e.Payload, e.Attempts, 4)
	}
}

func TestOnlyRetryableFailuresOfDifferentMessagesOpenTheBreaker(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(503))
	bed.Run(testbed.OrdersTo(erp.Keys("breaker: {after: 3, probe: 1h}"), "retry: {attempts: 6, delay: 20ms, factor: 1}"))
	bed.Publish("orders.created", "one message")
	bed.AwaitEntries(1)
	erp.Set(testbed.Status(404))
	bed.PublishMany("orders.created", 6)

	bed.AwaitEntries(7)
	testbed.Equal(t, "outages", bed.Events("outage"), nil)
}

func TestResumeDoesNotCloseTheBreaker(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(503))
	file := testbed.OrdersTo(erp.Keys("breaker: {after: 3, probe: 1h}"), "retry: {delay: 1h}")
	first := bed.Run(file)
	bed.PublishMany("orders.created", 3)
	bed.AwaitEvents("outage", 1)

	bed.CLI("pause", "orders")
	bed.CLI("resume", "orders")
	bed.PublishMany("orders.created", 10)
	testbed.Linger(2 * time.Second)
	testbed.Equal(t, "calls after resume", len(erp.Calls()), 3)

	first.Stop()
	bed.Run(file)
	testbed.Linger(2 * time.Second)
	testbed.Equal(t, "calls after a restart", len(erp.Calls()), 3)
	testbed.Equal(t, "restored", bed.Events("restored"), nil)
}

func TestAPauseStopsProbesAndOutlastsTheOutage(t *testing.T) {
	t.Parallel()
	bed, erp := openBreaker(t, 1)
	bed.CLI("pause", "orders")
	testbed.Linger(3 * time.Second) // The worker hears of it, and a running probe ends.
	calls := len(erp.Calls())
	erp.Set(testbed.Status(200))

	testbed.Linger(10 * probeInterval)
	testbed.Equal(t, "calls while paused", len(erp.Calls()), calls)
	bed.CLI("resume", "orders")
	bed.AwaitEvents("restored", 1)
	bed.AwaitIdle()
	testbed.Equal(t, "entries", bed.Entries(), nil)
}

func TestProbesKeepOrder(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(503))
	bed.Run(testbed.OrdersTo(erp.Keys("breaker: {after: 2, probe: 100ms}"), orderByQueue, "retry: {attempts: 3, delay: 1s, factor: 1}"))
	publishQueued(bed, slices.Concat(numbered("A", 1, 4), numbered("B", 1, 4))...)
	erp.Await(12)

	erp.Set(testbed.Status(200))
	bed.AwaitIdle()
	for _, queue := range []string{"A", "B"} {
		testbed.Equal(t, "key "+queue, slices.Compact(testbed.Bodies(callsInQueue(erp, queue))), numbered(queue, 1, 4))
	}
	testbed.Equal(t, "entries", bed.Entries(), nil)
}

func TestAnAcknowledgmentCountsDuringAnOutage(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(202))
	bed.Run(testbed.OrdersTo(erp.Keys(ackApplication, "breaker: {after: 2, probe: 1s}"), "retry: {delay: 100ms}"))
	bed.Publish("orders.created", "sent")
	bed.AwaitEvents("waiting", 1)
	erp.Set(testbed.Status(503))
	bed.PublishMany("orders.created", 2)
	bed.AwaitEvents("outage", 1)

	ackBySubject(t, bed, erp.AwaitBody("sent"), positiveAck)
	testbed.Equal(t, "completed", bed.AwaitEvents("completed", 1)[0].ID, erp.AwaitBody("sent").ID)
	testbed.Equal(t, "restored", bed.Events("restored"), nil)
}
