package integration_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// restartWith replaces the scene's worker by replicas whose flow has further keys.
func (s *storeScene) restartWith(replicas int, flowKeys ...string) {
	s.t.Helper()
	s.worker.Stop()
	for range replicas {
		s.worker = s.Run(storeFlow(s.erp, flowKeys...))
	}
}

// awaitRedrives waits for an entry with this payload to fail n redrives. With a
// timer, that shows that as many ticks have passed.
func (s *storeScene) awaitRedrives(payload string, n int) {
	s.t.Helper()
	s.erp.AwaitMatching(n+1, func(c testbed.Call) bool { return c.Body == payload })
}

func TestDataStoreRetryExample(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t).InBucket("failed_orders")
	erp := testbed.NewReceiver(t, testbed.Status(404))
	bed.StartFile(testbed.Example("data-store-retry.yaml"), "RECEIVER_URL="+erp.URL, "REDRIVE_EVERY=1s")
	bed.PublishMany("orders.created", 5)
	bed.AwaitEventCount("escalated", 5)
	for _, event := range bed.Events("escalated") {
		testbed.Equal(t, "stored at the first failure", fmt.Sprint(event.Bucket, event.Attempts), "failed_orders1")
	}

	erp.Set(func(c testbed.Call) testbed.Reply {
		if c.Body == "3" {
			return testbed.Reply{Status: 404}
		}
		return testbed.Slow(300 * time.Millisecond)(c)
	})
	testbed.Equal(t, "kept", bed.AwaitEntries(1)[0].Payload, "3")
	if erp.Peak() < 2 {
		t.Error("the batch was not sent in parallel")
	}
	erp.Set(testbed.Status(200))
	bed.AwaitEntries(0)
	testbed.Equal(t, "completed", len(bed.AwaitEvents("completed", 5)), 5)
}

func TestAnEmptyStoreCausesNoCall(t *testing.T) {
	s := newStoreScene(t, "redrive: {every: 1s}")
	s.escalate("a")
	s.erp.Set(testbed.Status(200))
	s.AwaitEntries(0)
	calls := len(s.erp.Calls())

	// Another installation's timer has the same ticks, and shows them.
	clock := &storeScene{Bed: s.In("clock"), t: t, erp: testbed.NewReceiver(t, testbed.Status(503))}
	clock.Run(strings.ReplaceAll(storeFlow(clock.erp, "redrive: {every: 1s}"), "orders.>", "ticks"))
	clock.Publish("ticks", "tick")
	clock.awaitRedrives("tick", 2)
	testbed.Equal(t, "calls", len(s.erp.Calls()), calls)
}

func TestReplicasShareOneBatchPerTickLeastRecentlyTriedFirst(t *testing.T) {
	s := newStoreScene(t)
	s.escalate("a", "b", "c", "d", "e", "f")
	s.worker.Stop()
	s.CLI("pause", "orders")
	start := time.Now() // before the replicas: a tick from the pause may run only after it
	for range 3 {
		s.Run(storeFlow(s.erp, "redrive: {every: 1s, batch: 2}"))
	}
	s.CLI("resume", "orders")

	calls := s.erp.Await(6 + 8)[6:]
	for i, c := range calls {
		// Ticks fall on the whole seconds after start, and a late one can only make a call later.
		if earliest := start.Truncate(time.Second).Add(time.Duration(1+i/2) * time.Second); c.At.Before(earliest) {
			t.Errorf("redrive %d came %v before its tick", i, earliest.Sub(c.At))
		}
	}
	round := testbed.Bodies(calls[:6])
	testbed.Equal(t, "first round", slices.Sorted(slices.Values(round)), []string{"a", "b", "c", "d", "e", "f"})
	if slices.Index(round, "a") > slices.Index(round, "f") {
		t.Errorf("the first round is %v", round)
	}
}

func TestTheTimerKeepsToReasonsAndMaxRedrives(t *testing.T) {
	for name, c := range map[string]struct {
		keys  string
		calls map[string]int
	}{
		"what retry retries": {"", map[string]int{"404": 1, "410": 1, "503": 3}},
		"listed":             {", reasons: [http_404]", map[string]int{"404": 3, "410": 1, "503": 1}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStoreScene(t)
			s.erp.Set(func(c testbed.Call) testbed.Reply {
				return testbed.Reply{Status: map[string]int{"4": 404, "1": 410, "3": 503}[c.Body[:1]]}
			})
			codes := map[string]string{"4": "404", "1": "410", "3": "503"}
			s.escalate("4", "1", "3")
			s.restartWith(1, "redrive: {every: 1s, max_redrives: 2"+c.keys+"}")
			s.AwaitEventCount("retry", 2)
			// Two more are redriven to their limit, which takes two more ticks.
			s.escalate("4 later", "3 later")
			s.AwaitEventCount("retry", 4)

			calls := map[string]int{}
			for _, call := range s.erp.Calls() {
				calls[codes[call.Body]]++
			}
			delete(calls, "")
			testbed.Equal(t, "calls", calls, c.calls)
			s.erp.Set(testbed.Status(200))
			testbed.Equal(t, "a person's redrive", s.CLI("retry", "--limit", "3").Stdout, "3 delivered\n")
		})
	}
}

func TestTheTimerPassesOverAnUnreadableValue(t *testing.T) {
	s := newStoreScene(t)
	_, err := s.KV().PutString(s.Context(), "orders.erp.junk", "not JSON")
	testbed.Must(t, err)
	s.escalateMany(3)
	s.erp.Set(testbed.Status(200))
	s.restartWith(1, "redrive: {every: 1s, batch: 2}")
	testbed.Equal(t, "kept", s.AwaitEntries(1)[0].Raw, "not JSON")
}

func TestTheTimerDrainsAFullBucketAfterFailedRedrives(t *testing.T) {
	s := newStoreScene(t, "redrive: {every: 1s, batch: 2}")
	s.CLI("pause", "orders")
	s.EditStream("KV_redrive", func(c *jetstream.StreamConfig) { c.MaxBytes = 3000 })
	s.PublishMany("orders.created", 6)
	s.CLI("resume", "orders")
	testbed.Until(t, "an update is refused", func() bool { return strings.Contains(s.worker.Log.String(), "refuses an update") })
	s.refused(1, "retry --all", "HTTP 503")

	s.erp.Set(testbed.Status(200))
	s.AwaitEventCount("completed", 6)
	s.AwaitEntries(0)
}

func TestAFullBucketDoesNotMakeTheTimerRepeatWhatFailedForGood(t *testing.T) {
	s := newStoreScene(t)
	s.escalate("a")
	s.worker.Stop()
	s.EditStream("KV_redrive", func(c *jetstream.StreamConfig) { c.MaxBytes = int64(s.StreamInfo("KV_redrive").State.Bytes) + 20 })
	s.erp.Set(testbed.Status(400))
	writes := s.Subscribe("$KV.redrive.>")
	s.Run(storeFlow(s.erp, "redrive: {every: 1s}"))
	writes.Await(t, 3)

	s.EditStream("KV_redrive", func(c *jetstream.StreamConfig) { c.MaxBytes = -1 })
	testbed.Until(t, "the failure is on record", func() bool { return s.AwaitEntries(1)[0].Reason == "http_400" })
	testbed.Equal(t, "calls", len(s.erp.Calls()), 2)
}

func TestTheTimerComesBackToARedriveThatFailedWhileNothingCouldBeWritten(t *testing.T) {
	s := newStoreScene(t)
	s.escalate("a")
	s.worker.Stop()
	answer := make(chan struct{})
	s.erp.Set(func(testbed.Call) testbed.Reply { <-answer; return testbed.Reply{Status: 503} })
	w := s.Run(storeFlow(s.erp, "redrive: {every: 1s}"))
	s.erp.Await(2)
	limit := func(extra int64) {
		for _, name := range []string{"KV_redrive", s.Stream("STATE")} {
			s.EditStream(name, func(c *jetstream.StreamConfig) { c.MaxBytes = int64(s.StreamInfo(name).State.Bytes) + extra })
		}
	}
	limit(20)
	s.erp.Set(testbed.Status(200))
	close(answer)
	testbed.Until(t, "the update is refused", func() bool { return strings.Contains(w.Log.String(), "the data store refuses") })
	limit(1 << 20)
	s.AwaitEntries(0)
}
