package integration_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestAnEntryHoldsTheMessageAndEveryAttempt(t *testing.T) {
	t.Parallel()
	eachRoute(t, func(t *testing.T, r route) {
		bed := testbed.New(t)
		erp := testbed.NewReceiver(t, func(c testbed.Call) testbed.Reply {
			return testbed.Reply{Status: 500 + c.Attempt, Header: http.Header{"X-Node": {"b"}}, Body: fmt.Sprint("später ", c.Attempt)}
		})
		bed.Run(r.flowFile(bed, erp.Keys(`map: '{order: .body.id}'`), "retry: {attempts: 3, delay: 50ms}",
			`store: {custom_status: "Failed-{{ .body.id }}-{{ .reason }}"}`, "conversation_id: .body.talk"))
		before := time.Now()
		bed.Publish("orders.created", `{"id":7,"talk":"t1"}`, "X-Tenant", "a")
		published := time.Now()

		e, call := bed.AwaitEntries(1)[0], erp.Calls()[0]
		testbed.Equal(t, "mapped body", call.Body, `{"order":7}`)
		testbed.Equal(t, "key", e.Key, "orders.erp."+call.ID)
		testbed.Equal(t, "entry",
			[]any{e.V, e.Status, e.Attempts, e.Error, e.Reason, e.Flow, e.Receiver, e.ID, e.Subject, e.CustomStatus, e.ConversationID, e.Redrives, e.Payload},
			[]any{1, "escalated", 3, "HTTP 503 Service Unavailable", "http_503", "orders", "erp", call.ID, "orders.created", "Failed-7-http_503", "t1", 0, `{"id":7,"talk":"t1"}`})
		testbed.Equal(t, "headers", e.Headers, map[string][]string{"X-Tenant": {"a"}})
		if e.PublishedAt.Before(before.Truncate(time.Second)) || e.PublishedAt.After(published) || e.StoredAt.Before(e.PublishedAt) {
			t.Errorf("published at %v and stored at %v, but sent from %v to %v", e.PublishedAt, e.StoredAt, before, published)
		}
		if !regexp.MustCompile(`^[ -~]+$`).MatchString(e.Raw) {
			t.Errorf("not one line of ASCII: %q", e.Raw)
		}
		testbed.Equal(t, "length of history", len(e.History), 3)
		for i, a := range e.History {
			testbed.Equal(t, "attempt", []any{a.Attempt, a.StatusCode, a.ResponseBody, a.ResponseHeaders.Get("X-Node"), a.RequestHeaders.Get("Redrive-Attempt")},
				[]any{i + 1, 501 + i, fmt.Sprint("später ", i+1), "b", strconv.Itoa(i + 1)})
		}
	})
}

func TestHistoryKeepsTheFirstAttemptAndTheLastNineteen(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	erp := testbed.NewReceiver(t, func(testbed.Call) testbed.Reply { return testbed.Reply{Status: 503, Body: strings.Repeat("x", 70<<10)} })
	bed.Run(testbed.Orders(erp.URL, "retry: {attempts: 23, delay: 10ms, factor: 1}"))
	bed.Publish("orders.created", "7")

	var numbers []int
	for _, a := range bed.AwaitEntries(1)[0].History {
		numbers = append(numbers, a.Attempt)
		limit := map[bool]int{false: 4 << 10, true: 64 << 10}[a.Attempt == 23]
		if kept := len(a.ResponseBody); kept > limit || kept < limit-100 {
			t.Errorf("attempt %d keeps %d bytes of its response, want %d", a.Attempt, kept, limit)
		}
	}
	testbed.Equal(t, "attempts kept", numbers, []int{1, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23})
}

func TestAMessageWaitsInItsStreamWhileTheBucketIsFull(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Reject(404, "bad"))
	w := bed.Run(testbed.Orders(erp.URL))
	bed.EditStream("KV_redrive", func(c *jetstream.StreamConfig) { c.MaxBytes = 1 })
	bed.Publish("orders.created", "bad")
	erp.Await(1)
	bed.Publish("orders.created", "good")
	erp.AwaitBody("good")

	testbed.Linger(testbed.AckWait + 2*time.Second)
	testbed.Equal(t, "messages in the stream", bed.Count(bed.Stream("FLOW_orders"), ">"), 1)
	testbed.Equal(t, "escalations before the entry", bed.Events("escalated"), nil)
	testbed.Contains(t, "log", w.Log.String(), "maximum bytes")

	bed.EditStream("KV_redrive", func(c *jetstream.StreamConfig) { c.MaxBytes = -1 })
	expectOneEscalation(t, bed, "bad")
	erp.ExpectBodies("bad", "good")
}

func TestAKillBeforeTheEntryIsWrittenLosesNothing(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404))
	doomed := bed.Start(testbed.Orders(erp.URL))
	relieve := bed.Choke("KV_redrive")
	writes := bed.Subscribe("$KV.redrive.>")
	bed.Publish("orders.created", "bad")
	writes.Await(t, 1)
	doomed.Kill()
	relieve()

	bed.Run(testbed.Orders(erp.URL))
	expectOneEscalation(t, bed, "bad")
}

func TestAKillBetweenEntryAndEventStillAnnouncesOnce(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404))
	doomed := bed.Start(testbed.Orders(erp.URL))
	relieve := bed.Choke(bed.Stream("ESCALATIONS"))
	bed.Publish("orders.created", "bad")
	stored := bed.AwaitEntries(1)
	doomed.Kill()
	relieve()
	testbed.Equal(t, "escalations before the restart", bed.Events("escalated"), nil)

	bed.Run(testbed.Orders(erp.URL))
	expectOneEscalation(t, bed, "bad")
	testbed.Equal(t, "entries", bed.Entries(), stored)
	erp.ExpectBodies("bad")
}

func TestAKillBetweenEventAndAckDoesNotAnnounceTwice(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, testbed.Config(`
no_auth_user: anyone
authorization {users: [{user: anyone}, {user: mute, password: mute, permissions: {publish: {deny: "$JS.ACK.>"}}}]}`))
	erp := testbed.NewReceiver(t, testbed.Status(404))
	doomed := bed.Start(testbed.Orders(erp.URL), "NATS_USER=mute", "NATS_PASSWORD=mute")
	bed.Publish("orders.created", "bad")
	bed.AwaitEvents("escalated", 1)
	doomed.Kill()
	testbed.Equal(t, "messages not yet acknowledged", bed.Count(bed.Stream("FLOW_orders"), ">"), 1)

	bed.Run(testbed.Orders(erp.URL))
	expectOneEscalation(t, bed, "bad")
	erp.ExpectBodies("bad")
}

func expectOneEscalation(t *testing.T, bed *testbed.Bed, payload string) {
	t.Helper()
	e := bed.AwaitEntries(1)[0]
	bed.AwaitIdle()
	testbed.Equal(t, "payload", e.Payload, payload)
	var announced []string
	for _, event := range bed.Events("escalated") {
		announced = append(announced, event.Key)
	}
	testbed.Equal(t, "keys announced", announced, []string{e.Key})
	testbed.Equal(t, "messages left in the stream", bed.Count(bed.Stream("FLOW_orders"), ">"), 0)
}
