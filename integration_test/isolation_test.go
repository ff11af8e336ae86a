package integration_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redrive-nats/redrive/integration_test/testbed"
	"github.com/redrive-nats/redrive/worker"
)

func TestAHangingFlowHoldsUpNoOtherAndLeavesItsBacklogInNATS(t *testing.T) {
	t.Parallel()
	backlog := testbed.Size(1500, 5000)
	bed, erp, crm := testbed.New(t), testbed.NewReceiver(t, testbed.Hang), testbed.NewReceiver(t, testbed.Status(200))
	file := testbed.WithReceiver(testbed.OrdersTo(erp.Keys("timeout: 5m"), "concurrency: 16"), "crm", crm.Keys())
	bed.Run(file+"  leads: {subjects: leads.new, to: crm}\n", worker.WithShutdownTimeout(100*time.Millisecond))
	bed.PublishMany("orders.created", backlog)
	erp.Await(16)

	bed.PublishMany("leads.new", 50)
	crm.Await(50)
	testbed.Equal(t, "calls to the hanging receiver", len(erp.Calls()), 16)
	if fetched := bed.Consumers(bed.Stream("FLOW_orders"))[0].NumAckPending; fetched > 10*16 {
		t.Errorf("the worker holds %d messages for 16 slots", fetched)
	}
}

func TestEachReceiverHasItsOwnAttemptsEntriesAndSlots(t *testing.T) {
	t.Parallel()
	const messages = 20
	open := make(chan struct{})
	bed := testbed.New(t)
	healthy, failing, hanging := testbed.NewReceiver(t, testbed.Status(200)), testbed.NewReceiver(t, testbed.Status(503)), testbed.NewReceiver(t, testbed.Gate(open))
	bed.Run(fmt.Sprintf(`
receivers:
  healthy: {%s}
  failing: {%s}
  hanging: {%s}
flows:
  orders:
    subjects: ["orders.>"]
    to: [hanging, failing, healthy]
    concurrency: 2
    retry: {attempts: 2, delay: 50ms}
`, healthy.Keys(), failing.Keys(), hanging.Keys("timeout: 5m")))
	bed.PublishMany("orders.created", messages)

	ids := testbed.ByBody(healthy.Await(messages))
	for _, e := range bed.AwaitEntries(messages) {
		testbed.Equal(t, "entry", []any{e.Key, e.Attempts}, []any{"orders.failing." + ids[e.Payload][0].ID, 2})
	}
	testbed.Equal(t, "calls to the hanging receiver", len(hanging.Await(2)), 2)

	close(open)
	failing.Set(testbed.Status(200))
	bed.CLI("retry", "--all")
	bed.AwaitIdle()
	healthy.ExpectBodies(testbed.Numbers(messages)...)
	hanging.ExpectBodies(testbed.Numbers(messages)...)
	failing.ExpectBodies(slices.Repeat(testbed.Numbers(messages), 3)...)
}

func TestNamespacesShareAnAccountWithoutMeeting(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	for _, namespace := range []string{"blue", "green"} {
		erp := testbed.NewReceiver(t, testbed.FailFirst(2, 503))
		file := testbed.Orders(erp.URL, "retry: {attempts: 2, delay: 50ms}", orderByQueue)
		bed.In(namespace).Start(strings.Replace(file, "orders.>", "orders."+namespace, 1))
		bed.Publish("orders."+namespace, namespace, "Queue", "A")
	}
	blue, green := bed.In("blue"), bed.In("green")
	testbed.Equal(t, "blue's entry", blue.AwaitEntries(1)[0].Payload, "blue")
	testbed.Equal(t, "green's bucket", green.AwaitEvents("escalated", 1)[0].Bucket, "green")

	blue.CLI("retry", "--all")
	blue.AwaitEvents("completed", 1)
	testbed.Equal(t, "blue's entries", blue.Entries(), nil)
	testbed.Equal(t, "green's entry", green.AwaitEntries(1)[0].Redrives, 0)
	for _, s := range bed.Streams() {
		if names := fmt.Sprint(s.Config.Name, s.Config.Subjects); strings.Contains(strings.ToLower(names), "redrive") {
			t.Errorf("outside both namespaces: %s", names)
		}
	}
}
