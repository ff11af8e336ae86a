package integration_test

import (
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestASlowReceiverGetsEachMessageOnceFromEitherReplica(t *testing.T) {
	t.Parallel()
	const messages = 50
	var slowCalls atomic.Int64
	slowCalls.Store(testbed.Size[int64](2, messages))
	bed := testbed.New(t)
	erp := testbed.NewReceiver(t, func(c testbed.Call) testbed.Reply {
		if slowCalls.Add(-1) >= 0 {
			return testbed.Slow(testbed.AckWait + 3*time.Second)(c)
		}
		return testbed.Reply{}
	})
	for _, replica := range []string{"/a", "/b"} {
		bed.Run(testbed.OrdersTo(fmt.Sprintf("http: {url: %q}, timeout: 1m", erp.URL+replica), "concurrency: 1"))
	}
	bed.PublishMany("orders.created", messages)

	calls := erp.Await(messages)
	bed.AwaitIdle()
	erp.ExpectBodies(testbed.Numbers(messages)...)
	testbed.Equal(t, "attempts", testbed.Attempts(calls), slices.Repeat([]int{1}, messages))
	testbed.Equal(t, "calls at once", erp.Peak(), 2)
	if calls[0].URL.Path == calls[1].URL.Path {
		t.Errorf("both slow calls came from %s", calls[0].URL.Path)
	}
}

func TestARollingRestartRepeatsAndEscalatesNothing(t *testing.T) {
	t.Parallel()
	eachRoute(t, func(t *testing.T, r route) {
		rounds, batch := testbed.Size(2, 20), testbed.Size(60, 1000)
		bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Slow(testbed.Size(100*time.Millisecond, 10*time.Millisecond)))
		file := r.flowFile(bed, erp.Keys(), "retry: {attempts: 1}", "concurrency: 4")
		old := bed.Start(file)
		for round := range rounds {
			next := bed.Start(file)
			bed.PublishEach(batch, func(i int) *nats.Msg {
				return testbed.Msg("orders.created", strconv.Itoa(round*batch+i), "Queue", strconv.Itoa(i%10))
			})
			erp.Await(round*batch + batch/5)
			old.Stop()
			old = next
		}

		calls := erp.Await(rounds * batch)
		bed.AwaitIdle()
		erp.ExpectBodies(testbed.Numbers(rounds * batch)...)
		testbed.Equal(t, "attempt numbers", slices.Compact(testbed.Attempts(calls)), []int{1})
		testbed.Equal(t, "entries", bed.Entries(), nil)
	})
}

func TestAStopThatCutsAnAttemptShortSpendsNone(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Hang)
	file := testbed.OrdersTo(erp.Keys("timeout: 5m"), "retry: {attempts: 1}")
	first := bed.Start(file, "REDRIVE_SHUTDOWN_TIMEOUT=500ms")
	bed.Publish("orders.created", "7")
	erp.Await(1)
	first.Stop()

	erp.Set(testbed.Status(200))
	bed.Run(file)
	testbed.Equal(t, "attempts", testbed.Attempts(erp.Await(2)), []int{1, 1})
	bed.AwaitIdle()
	testbed.Equal(t, "entries", bed.Entries(), nil)
}

func TestMessagesFetchedByAKilledWorkerAreStillTried(t *testing.T) {
	t.Parallel()
	eachRoute(t, func(t *testing.T, r route) {
		const warmUp, messages = 20, 50
		bed := testbed.New(t)
		// Quick answers first, so that the worker has reason to fetch ahead.
		turns := make(chan struct{}, warmUp)
		for range warmUp {
			turns <- struct{}{}
		}
		erp := testbed.NewReceiver(t, testbed.Gate(turns))
		file := r.flowFile(bed, erp.Keys(), "retry: {attempts: 1}", "concurrency: 4")
		doomed := bed.Start(file)
		bed.PublishMany("orders.created", messages)
		erp.Await(warmUp + 4)
		doomed.Kill()

		erp.Set(testbed.Status(200))
		bed.Run(file)
		erp.Await(messages + 4)
		bed.AwaitIdle()
		testbed.Equal(t, "entries", bed.Entries(), nil)
		received := testbed.ByBody(erp.Calls())
		testbed.Equal(t, "different messages", len(received), messages)
		for body, calls := range received {
			testbed.Equal(t, "id of the repeat of "+body, calls[len(calls)-1].ID, calls[0].ID)
		}
	})
}

func TestManyReplicasCanStartAtOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		start  func(testing.TB, ...testbed.Option) *testbed.Bed
		copies int
	}{"one server": {testbed.New, 1}, "cluster": {testbed.NewCluster, 3}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const messages = 30
			bed, erp := c.start(t), testbed.NewReceiver(t, testbed.Status(200))
			cfg := bed.Load(routeSeveral.flowFile(bed, erp.Keys()))
			var replicas []*testbed.Worker
			for range testbed.Size(5, 20) {
				replicas = append(replicas, bed.Go(cfg))
			}
			for _, w := range replicas {
				w.AwaitReady()
			}

			bed.PublishMany("orders.created", messages)
			erp.Await(messages)
			bed.AwaitIdle()
			erp.ExpectBodies(testbed.Numbers(messages)...)
			for _, s := range bed.Streams() {
				testbed.Equal(t, "copies of "+s.Config.Name, s.Config.Replicas, c.copies)
			}
		})
	}
}
