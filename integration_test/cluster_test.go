//go:build slow

package integration_test

import (
	"bytes"
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// A cluster's consumers are in memory, so stopping every node ends their counting.

func TestRetriesKeepTheirCountsAndTimesWhenAClusterRestarts(t *testing.T) {
	t.Parallel()
	const delay = 25 * time.Second
	eachRoute(t, func(t *testing.T, r route) {
		bed, erp := testbed.NewCluster(t), testbed.NewReceiver(t, testbed.Status(503))
		bed.Run(r.flowFile(bed, erp.Keys(), "retry: {schedule: [10ms, 25s, 10ms]}"))
		bed.Publish("orders.created", "waiting")
		bed.AwaitEvents("retry", 2)

		bed.StopNATS()
		bed.StartNATS()

		calls := erp.Await(4)
		testbed.Equal(t, "attempts", testbed.Attempts(calls), []int{1, 2, 3, 4})
		if waited := calls[2].At.Sub(calls[1].At); waited < delay {
			t.Errorf("the retry came after %v, want %v", waited, delay)
		}
	})
}

func TestAPausedFlowKeepsItsCountsWhenAClusterRestarts(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.NewCluster(t), testbed.NewReceiver(t, testbed.Status(503))
	bed.Run(testbed.Orders(erp.URL, "retry: {schedule: [10ms, 8s]}"))
	bed.Publish("orders.created", "waiting")
	bed.AwaitEvents("retry", 2)
	bed.CLI("pause", "orders")
	testbed.Until(t, "no pull is open", func() bool { return bed.Consumers(bed.Stream("FLOW_orders"))[0].NumWaiting == 0 })

	bed.StopNATS()
	bed.StartNATS()
	testbed.Until(t, "the flow is resumed", func() bool { return bed.Try("resume", "orders").Code == 0 })

	testbed.Equal(t, "attempts", testbed.Attempts(erp.Await(3)), []int{1, 2, 3})
}

func TestAMessageThatAwaitsItsAcknowledgmentIsNotResentWhenAClusterRestarts(t *testing.T) {
	t.Parallel()
	eachRoute(t, func(t *testing.T, r route) {
		bed, erp := testbed.NewCluster(t), testbed.NewReceiver(t, testbed.Status(202))
		bed.Run(r.flowFile(bed, erp.Keys(ackApplication)))
		bed.Publish("orders.created", "sent")
		bed.AwaitEvents("waiting", 1)
		testbed.Until(t, "the wait is on record", func() bool { return awaitsAcknowledgment(bed) })
		completed := bed.Subscribe("redrive.completed.orders.erp.*")

		bed.StopNATS()
		bed.StartNATS()

		testbed.Eventually(t, func() error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second) // no one answers during an election
			defer cancel()
			_, err := bed.JS.Publish(ctx, erp.Calls()[0].Header.Get("Redrive-Ack-Subject"), []byte(`{"status":"positive"}`))
			return err
		})
		completed.Await(t, 1)
		erp.ExpectBodies("sent")
	})
}

func TestDeliveryResumesWhenOnlyAMajorityOfAClusterComesBack(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.NewCluster(t), testbed.NewReceiver(t, testbed.FailFirst(2, 503))
	bed.Run(testbed.Orders(erp.URL, "retry: {schedule: [10ms, 10s]}"))
	bed.Publish("orders.created", "waiting")
	bed.AwaitEvents("retry", 2)

	bed.StopNATS()
	bed.Servers[0].Start()
	bed.Servers[1].Start()

	testbed.Equal(t, "attempts", testbed.Attempts(erp.Await(3)), []int{1, 2, 3})
}

func TestAConsumerFollowsItsStreamToThreeReplicas(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.NewCluster(t), testbed.NewReceiver(t, testbed.FailFirst(2, 503))
	file, stream := testbed.Orders(erp.URL, "retry: {schedule: [10ms, 5s]}"), bed.Stream("FLOW_orders")
	w := bed.Start(file, "REDRIVE_STREAM_REPLICAS=1")
	bed.Publish("orders.created", "waiting")
	bed.AwaitEvents("retry", 2)
	testbed.Equal(t, "in memory, with one replica", bed.Consumers(stream)[0].Config.MemoryStorage, false)
	w.Stop()

	bed.EditStream(stream, func(c *jetstream.StreamConfig) { c.Replicas = 3 })
	bed.Start(file)

	testbed.Equal(t, "attempts", testbed.Attempts(erp.Await(3)), []int{1, 2, 3})
	testbed.Equal(t, "in memory, with three", bed.Consumers(stream)[0].Config.MemoryStorage, true)
}

func awaitsAcknowledgment(bed *testbed.Bed) bool {
	waits := bed.Messages(bed.Stream("STATE"), "redrive._state.wait.>")
	return len(waits) == 1 && bytes.Contains(waits[0].Data, []byte(`"sent"`))
}
