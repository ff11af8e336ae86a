package integration_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestRedrivesInQuickSuccessionAreAllSent(t *testing.T) {
	s := newStoreScene(t)
	e := s.escalate("a")[0]
	testbed.Equal(t, "first", s.refused(1, "retry "+e.ID, e.Key, "HTTP 503").Stdout, "1 failed\n")
	type result struct{ Key, Outcome, Reason string }
	testbed.Equal(t, "second", printedObjects[result](t, s.refused(1, "retry --json "+e.Key)), []result{{e.Key, "failed", "http_503"}})
	updated := s.Entries()[0]
	testbed.Equal(t, "attempts, redrives, history", []int{updated.Attempts, updated.Redrives, len(updated.History)}, []int{3, 2, 3})
	testbed.Equal(t, "time stored", updated.StoredAt, e.StoredAt)

	s.erp.Set(testbed.Status(200))
	testbed.Equal(t, "third", s.CLI("retry", "--all").Stdout, "1 delivered\n")
	testbed.Equal(t, "values left", s.StreamInfo("KV_redrive").State.Msgs, 0)
	for i, c := range s.erp.Await(4) {
		testbed.Equal(t, "call", fmt.Sprint(c.ID, c.Attempt), fmt.Sprint(e.ID, i+1))
	}
	testbed.Equal(t, "escalations", s.CountEvents("escalated"), 1)
}

func TestDryRunListsAndChangesNothing(t *testing.T) {
	s := newStoreScene(t)
	before := s.escalate("a", "b")
	for _, command := range []string{"retry", "discard"} {
		result := s.refused(0, command+" --dry-run --contains b", "1 entry")
		testbed.Equal(t, "rows", len(result.Lines()), 2)
		testbed.Contains(t, command, result.Stdout, before[1].Key)
	}
	s.AwaitIdle()
	testbed.Equal(t, "entries", s.Entries(), before)
}

func TestRetrySaysWhenNothingCanRunIt(t *testing.T) {
	s := newStoreScene(t)
	s.escalate("a")
	s.CLI("pause", "orders")
	s.refused(1, "retry --all", "paused")
	s.CLI("resume", "orders")
	s.worker.Stop()
	s.refused(1, "retry --all --no-wait", "no worker is running")
	testbed.Equal(t, "requests left behind", s.StreamInfo(s.Stream("TICKETS")).State.Msgs, 0)
	testbed.Equal(t, "calls", len(s.erp.Calls()), 1)
}

func TestRetryWithoutWaitingLeavesTheRestToTheWorkers(t *testing.T) {
	s := newStoreScene(t)
	s.escalateMany(5)
	open := make(chan struct{})
	s.erp.Set(testbed.Gate(open))
	testbed.Equal(t, "output", s.CLI("retry", "--all", "--no-wait").Stdout, "5 queued\n")
	close(open)
	s.AwaitEntries(0)
}

func TestRetryKeepsToItsRate(t *testing.T) {
	s := newStoreScene(t)
	s.escalateMany(11)
	s.erp.Set(testbed.Status(200))
	start := time.Now()
	s.CLI("retry", "--all", "--rate", "600/m")
	for i, c := range s.erp.Calls()[11:] {
		if early := time.Duration(i)*100*time.Millisecond - c.At.Sub(start); early > 0 {
			t.Errorf("redrive %d came %v early", i, early)
		}
	}
}

func TestInterruptingRetryTakesBackWhatHasNotStarted(t *testing.T) {
	s := newStoreScene(t, "concurrency: 1")
	s.escalateMany(100)
	open := make(chan struct{})
	s.erp.Set(testbed.Gate(open))
	retry := s.spawn("retry", "--all")
	s.erp.Await(101)
	retry.Signal(os.Interrupt)
	result := retry.Result()
	testbed.Equal(t, "exit code", result.Code, 1)
	testbed.Contains(t, "stderr", result.Stderr, "interrupted")
	testbed.Equal(t, "requests left: the one that has begun", s.StreamInfo(s.Stream("TICKETS")).State.Msgs, 1)
	close(open)
	s.worker.Stop()
	if left := len(s.Entries()); left < 90 || left > 99 {
		t.Errorf("%d entries are left, want all but those that the worker had fetched", left)
	}
}

func TestRetryEndsWhenTheFlowIsPausedMeanwhile(t *testing.T) {
	s := newStoreScene(t, "concurrency: 1")
	s.escalateMany(30)
	open := make(chan struct{})
	s.erp.Set(testbed.Gate(open))
	retry := s.spawn("retry", "--all")
	s.erp.Await(31)
	s.CLI("pause", "orders")
	close(open)
	result := retry.Result()
	testbed.Equal(t, "exit code", result.Code, 1)
	testbed.Contains(t, "output", result.Stdout+result.Stderr, "skipped", "paused")
}

func TestRetryReportsARedriveThatAwaitsItsAcknowledgment(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	erp := testbed.NewReceiver(t, testbed.Status(404))
	bed.Run(strings.Replace(storeFlow(erp), "timeout: 2m", "ack: application", 1))
	bed.Publish("orders.created", "a")
	bed.AwaitEventCount("escalated", 1)
	erp.Set(testbed.Status(202))
	for range 2 {
		testbed.Equal(t, "output", bed.CLI("retry", "--all").Stdout, "1 awaiting acknowledgment\n")
	}
	testbed.Contains(t, "show", bed.CLI("show", erp.Calls()[0].ID).Stdout, "waiting", "Ack due")
	testbed.Must(t, bed.NC.Publish(erp.Calls()[1].Header.Get("Redrive-Ack-Subject"), []byte(`{"status":"positive"}`)))
	bed.AwaitEntries(0)
	testbed.Equal(t, "calls", len(erp.Calls()), 2)
}

func TestEditChangesWhatIsSentAndKeepsTheOriginal(t *testing.T) {
	s := newStoreScene(t)
	e := s.escalate("broken")[0]
	mended := strings.Repeat("\xfe mended", 200_000)
	s.CLI("edit", e.ID, "--payload", testbed.WriteFile(t, "mended", mended))
	testbed.Equal(t, "stored payload", s.Entries()[0].Payload, "broken")
	testbed.Equal(t, "original", s.CLI("show", e.ID, "--original").Stdout, "broken")
	testbed.Equal(t, "shown edit", s.CLI("show", e.ID, "--payload").Stdout == mended, true)

	s.erp.Set(testbed.Status(200))
	s.CLI("retry", e.ID)
	calls := s.erp.Calls()
	testbed.Equal(t, "sent edit", calls[1].Body == mended, true)
	if key := calls[1].Header.Get("Idempotency-Key"); key == e.ID || !strings.HasPrefix(key, e.ID) {
		t.Errorf("the edit has the Idempotency-Key %q", key)
	}
	testbed.Equal(t, "parts of objects left", s.StreamInfo("OBJ_redrive_payloads").State.Msgs, 0)
}

func TestEditWaitsForARedriveInFlight(t *testing.T) {
	s := newStoreScene(t)
	e := s.escalate("broken")[0]
	open := make(chan struct{})
	s.erp.Set(func(c testbed.Call) testbed.Reply { testbed.Gate(open)(c); return testbed.Reply{Status: 500} })
	s.CLI("retry", "--no-wait", e.ID)
	s.erp.Await(2)
	claims := s.Subscribe("redrive._state.claim.>")
	edit := s.spawn("edit", e.ID, "--payload", testbed.WriteFile(t, "mended", "mended"))
	claims.Await(t, 3)
	close(open)
	testbed.Equal(t, "exit code", edit.Wait(), 0)
	testbed.Contains(t, "entry", s.Entries()[0].Raw, `"http_500"`, `"redrives":1`, `"edited":"mended"`)
}
