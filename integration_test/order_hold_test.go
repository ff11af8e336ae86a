package integration_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestAnEscalatedMessageHoldsItsKeyUntilReleased(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		release func(*testing.T, *testbed.Bed, testbed.Entry)
		resent  []string
	}{
		"redrive": {func(_ *testing.T, bed *testbed.Bed, e testbed.Entry) { bed.CLI("retry", e.ID) }, []string{"A1"}},
		"discard": {func(_ *testing.T, bed *testbed.Bed, e testbed.Entry) { bed.CLI("discard", "--yes", e.ID) }, nil},
		"KV delete": {func(t *testing.T, bed *testbed.Bed, e testbed.Entry) {
			testbed.Must(t, bed.KV().Delete(bed.Context(), e.Key))
		}, nil},
		"KV purge": {func(t *testing.T, bed *testbed.Bed, e testbed.Entry) {
			testbed.Must(t, bed.KV().Purge(bed.Context(), e.Key))
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			last := testbed.Size(100, 100_000)
			bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Reject(404, "A1"))
			file := testbed.Orders(erp.URL, orderByQueue)
			first := bed.Run(file)
			publishQueued(bed, "A1")
			e := bed.AwaitEntries(1)[0]
			publishQueued(bed, append(numbered("A", 2, last), "B1")...)
			erp.AwaitBody("B1")

			first.Stop()
			bed.Run(file)
			publishQueued(bed, "B2")
			erp.AwaitBody("B2")
			testbed.Equal(t, "calls while held", testbed.Bodies(erp.Calls()), []string{"A1", "B1", "B2"})
			testbed.Equal(t, "entries while held", bed.Entries(), []testbed.Entry{e})

			erp.Set(testbed.Status(200))
			c.release(t, bed, e)
			want := slices.Concat([]string{"A1"}, c.resent, numbered("A", 2, last))
			calls := erp.AwaitMatching(len(want), inQueue("A"))
			testbed.Equal(t, "key A", testbed.Bodies(calls), want)
			testbed.Equal(t, "attempts of the held", slices.Compact(testbed.Attempts(calls[1+len(c.resent):])), []int{1})
		})
	}
}

func TestAnEntryDeletedWhileNoWorkerRunsReleasesItsKey(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Reject(404, "A1"))
	first := bed.Run(testbed.Orders(erp.URL, orderByQueue))
	publishQueued(bed, "A1", "A2")
	e := bed.AwaitEntries(1)[0]
	first.Stop()
	testbed.Must(t, bed.KV().Delete(bed.Context(), e.Key))

	bed.Run(testbed.Orders(erp.URL, orderByQueue))
	testbed.Equal(t, "calls", testbed.Bodies(erp.Await(2)), []string{"A1", "A2"})
}

func TestAFailedRedriveKeepsTheHoldAndEachHeldMessageGetsItsFullAttempts(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(503))
	bed.Run(testbed.Orders(erp.URL, orderByQueue, "retry: {attempts: 2, delay: 50ms}"))
	publishQueued(bed, "A1", "A2", "A3")
	e := bed.AwaitEntries(1)[0]
	testbed.Equal(t, "exit code of the failed redrive", bed.Try("retry", e.ID).Code, 1)

	erp.Set(testbed.Reject(503, "A2"))
	bed.CLI("retry", e.ID)
	bed.AwaitEvents("escalated", 2)
	bed.AwaitHeld(1)
	testbed.Equal(t, "calls", testbed.Bodies(erp.Calls()), []string{"A1", "A1", "A1", "A1", "A2", "A2"})
	testbed.Equal(t, "attempts", testbed.Attempts(erp.Calls()), []int{1, 2, 3, 4, 1, 2})
	testbed.Equal(t, "entry", bed.AwaitEntries(1)[0].Payload, "A2")
}

func TestTheRedriveTimerReleasesAKey(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	erp := testbed.NewReceiver(t, testbed.FailFirst(1, 503))
	bed.Run(testbed.Orders(erp.URL, orderByQueue, "retry: {attempts: 1}", "redrive: {every: 1s}"))
	publishQueued(bed, "A1", "A2", "A3")

	testbed.Equal(t, "calls", testbed.Bodies(erp.Await(6)), []string{"A1", "A1", "A2", "A2", "A3", "A3"})
}

func TestSkipLetsAKeyPassItsEscalatedMessage(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Reject(503, "A2"))
	bed.Run(testbed.Orders(erp.URL, `order: {key: 'header("Queue")', on_escalation: skip}`, "retry: {attempts: 2, delay: 200ms}"))
	publishQueued(bed, numbered("A", 1, 4)...)
	erp.AwaitBody("A4")

	erp.Set(testbed.Status(200))
	bed.CLI("retry", "--all")
	bed.AwaitIdle()
	testbed.Equal(t, "calls", testbed.Bodies(erp.Calls()), []string{"A1", "A2", "A2", "A3", "A4", "A2"})
}

func TestAHoldAtOneReceiverHoldsNothingAtAnother(t *testing.T) {
	t.Parallel()
	bed, erp, crm := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404)), testbed.NewReceiver(t, testbed.Status(200))
	bed.Run(testbed.AlsoTo(testbed.Orders(erp.URL, orderByQueue), "crm", crm.Keys()))
	publishQueued(bed, numbered("A", 1, 8)...)

	testbed.Equal(t, "calls to crm", testbed.Bodies(crm.Await(8)), numbered("A", 1, 8))
	bed.AwaitEntries(1)
	bed.AwaitHeld(1)
	erp.ExpectBodies("A1")
	testbed.Contains(t, "status", bed.CLI("status", "--json").Stdout, `"held":7`)
}

func TestStatusCountsEachOrderedMessageOnce(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
	bed.Run(testbed.Orders(erp.URL, orderByQueue))
	bed.CLI("pause", "orders")
	for i, payload := range numbered("A", 1, 3) { // copied one by one, each with a ticket of its own
		publishQueued(bed, payload)
		testbed.Until(t, "the copy", func() bool { return bed.Count(bed.Stream("QUEUE_orders"), "redrive._queue.orders.lane.>") == i+1 })
	}
	testbed.Until(t, "the source is acked", func() bool { return bed.Count(bed.Stream("FLOW_orders"), ">") == 0 })
	var row struct {
		Backlog    int `json:"backlog"`
		InProgress int `json:"in_progress"`
	}
	testbed.Must(t, json.NewDecoder(strings.NewReader(bed.CLI("status", "--json").Stdout)).Decode(&row))
	testbed.Equal(t, "messages", row.Backlog+row.InProgress, 3)
}

func TestABlockedKeyIsWatchedWithoutWrites(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404))
	bed.Run(testbed.Orders(erp.URL, orderByQueue))
	looks := bed.Subscribe("$JS.API.DIRECT.GET.KV_redrive.>")
	publishQueued(bed, "A1")
	looks.Await(t, 2)
	writes := bed.Subscribe("redrive._state.lane.>")
	looks.Await(t, len(looks.All())+2)
	testbed.Equal(t, "writes", len(writes.All()), 0)
}
