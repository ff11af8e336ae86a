package integration_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestEventsTellAMessagesStoryWithoutItsPayload(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t).InBucket("parked")
	erp := testbed.NewReceiver(t, func(c testbed.Call) testbed.Reply {
		return testbed.Reply{Status: 503, Body: fmt.Sprint("down ", c.Attempt)}
	})
	bed.Run(testbed.Orders(erp.URL, "retry: {attempts: 3, delay: 50ms}", "store: {bucket: parked, custom_status: Stuck}"))
	bed.Publish("orders.created", "confidential", "Redrive-Conversation-Id", "t1")

	escalated, id := bed.AwaitEvents("escalated", 1)[0], erp.Calls()[0].ID
	testbed.Equal(t, "escalation", []any{escalated.Attempts, escalated.Error, escalated.Reason, escalated.CustomStatus, escalated.Bucket, escalated.Key},
		[]any{3, "HTTP 503 Service Unavailable", "http_503", "Stuck", "parked", bed.Entries()[0].Key})
	testbed.Equal(t, "exit code of a failed redrive", bed.Try("retry", id).Code, 1)
	erp.Set(testbed.Status(200))
	bed.CLI("retry", id)

	completed, retries := bed.AwaitEvents("completed", 1), bed.AwaitEvents("retry", 3)
	testbed.Equal(t, "attempts in the end", completed[0].Attempts, 5)
	for i, number := range []int{1, 2, 4} {
		e := retries[i]
		testbed.Equal(t, "retry", []any{e.Attempts, e.Reason, e.Attempt.Attempt, e.Attempt.StatusCode, e.Attempt.ResponseBody},
			[]any{number, "http_503", number, 503, fmt.Sprint("down ", number)})
	}
	all := slices.Concat(retries, bed.Events("escalated"), completed)
	testbed.Equal(t, "events", len(all), 5)
	for _, e := range all {
		testbed.Equal(t, "event", []string{e.On, e.Flow, e.Receiver, e.ID, e.Subject, e.ConversationID},
			[]string{"redrive." + e.Type + ".orders.erp." + id, "orders", "erp", id, "orders.created", "t1"})
		if e.At.IsZero() || strings.Contains(e.Raw, "confidential") {
			t.Errorf("no time, or the payload, in %s", e.Raw)
		}
	}
}

func TestAFirstTimeSuccessIsAnnouncedOnlyWithEventsAll(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string][]string{"failures": {"orders.bumpy"}, "all": {"orders.smooth", "orders.bumpy"}} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
			bed.Run(testbed.Orders(erp.URL, "retry: {delay: 50ms}", "events: "+setting))
			bed.Publish("orders.smooth", "1")
			bed.AwaitIdle()
			erp.Set(testbed.FailFirst(1, 503))
			bed.Publish("orders.bumpy", "2")
			bed.AwaitIdle()

			var subjects []string
			for _, e := range bed.AwaitEvents("completed", len(want)) {
				subjects = append(subjects, e.Subject)
			}
			testbed.Equal(t, "completed", subjects, want)
		})
	}
}

func TestAFloodOfFailuresDoesNotFloodTheLog(t *testing.T) {
	t.Parallel()
	messages := testbed.Size(300, 5000)
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(503))
	w := bed.Start(testbed.Orders(erp.URL, "retry: {attempts: 2, delay: 50ms}"))
	bed.PublishMany("orders.created", messages)
	bed.AwaitEventCount("escalated", messages)
	w.Stop()

	testbed.Contains(t, "log", w.Log.String(), "503")
	if lines := strings.Count(w.Log.String(), "\n"); lines > messages/2 {
		t.Errorf("%d lines for %d failures", lines, 2*messages)
	}
}
