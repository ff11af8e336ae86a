package integration_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestAnAttemptCarriesItsOwnHeadersAndOnlyListedOthers(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.FailFirst(1, 503))
	bed.Run(testbed.OrdersTo(fmt.Sprintf(`http: {url: %q, forward_headers: [X-Tenant, "X-Trace-*"]}`, erp.URL), "retry: {delay: 50ms}"))
	const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	bed.Publish("orders.created", `{"id":7}`, "Nats-Msg-Id", "order-7", "Redrive-Conversation-Id", "talk-1",
		"traceparent", trace, "x-tenant", "a", "X-Trace-Hop", "3", "X-Private", "no", "Authorization", "no")

	calls := erp.Await(2)
	if !regexp.MustCompile(`^[A-Za-z0-9_-]+$`).MatchString(calls[0].ID) {
		t.Errorf("id %q", calls[0].ID)
	}
	for i, call := range calls {
		testbed.Equal(t, "request", call.Method+" "+call.Body, `POST {"id":7}`)
		for name, want := range map[string]string{
			"Redrive-Id": calls[0].ID, "Idempotency-Key": calls[0].ID, "Redrive-Attempt": strconv.Itoa(i + 1),
			"Redrive-Flow": "orders", "Redrive-Subject": "orders.created", "Redrive-Message-Id": "order-7",
			"Redrive-Conversation-Id": "talk-1", "Content-Type": "application/json", "Traceparent": trace,
			"X-Tenant": "a", "X-Trace-Hop": "3", "X-Private": "", "Authorization": "", "Nats-Msg-Id": "", "Redrive-Order-Key": "",
		} {
			testbed.Equal(t, name, call.Header.Get(name), want)
		}
	}
}

func TestTheStatusDecidesBetweenRetryAndEscalation(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	erp := testbed.NewReceiver(t, func(c testbed.Call) testbed.Reply {
		code, _ := strconv.Atoi(c.Body)
		return testbed.Reply{Status: code, Header: http.Header{"Location": {"/elsewhere"}}}
	})
	bed.Run(testbed.Orders(erp.URL, "retry: {attempts: 2, delay: 50ms}"))
	want := map[string]int{"200": 1, "202": 1, "204": 1, "302": 1, "400": 1, "404": 1, "401": 2, "403": 2, "408": 2, "429": 2, "500": 2, "503": 2}
	for code := range want {
		bed.Publish("orders.created", code)
	}

	entries := bed.AwaitEntries(9)
	bed.AwaitIdle()
	for code, calls := range testbed.ByBody(erp.Calls()) {
		testbed.Equal(t, "calls answered with "+code, len(calls), want[code])
	}
	for _, e := range entries {
		testbed.Equal(t, "reason", e.Reason, "http_"+e.Payload)
		testbed.Equal(t, "attempts at "+e.Payload, e.Attempts, want[e.Payload])
	}
}

func TestAnUnreachableReceiverIsRetriedThenEscalated(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	closed := testbed.NewProxy(t, "")
	closed.Cut()
	bed.Run(testbed.Orders("http://"+closed.Addr, "retry: {attempts: 3, delay: 50ms}"))
	bed.Publish("orders.created", "7")

	e := bed.AwaitEntries(1)[0]
	testbed.Equal(t, "reason", e.Reason, "connection")
	testbed.Equal(t, "attempts", e.Attempts, 3)
}

func TestAReceiverThatAlwaysHangsIsEscalatedAsTimeout(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Hang)
	bed.Run(testbed.OrdersTo(erp.Keys("timeout: 300ms"), "retry: {attempts: 2, delay: 50ms}"))
	bed.Publish("orders.created", "7")

	testbed.Equal(t, "event's reason", bed.AwaitEvents("escalated", 1)[0].Reason, "timeout")
	e := bed.AwaitEntries(1)[0]
	testbed.Equal(t, "entry", []any{e.Reason, e.Attempts, len(e.History), e.Payload}, []any{"timeout", 2, 2, "7"})
}

func TestConnectionsClosedWhileIdleCostNoAttempt(t *testing.T) {
	t.Parallel()
	const idle = time.Second
	messages := testbed.Size(10, 60)
	bed := testbed.New(t)
	erp := testbed.NewReceiver(t, testbed.Status(200), func(s *httptest.Server) { s.Config.IdleTimeout = idle })
	bed.Run(testbed.Orders(erp.URL, "retry: {attempts: 1}"))

	for i, number := range testbed.Numbers(messages) {
		bed.Publish("orders.created", number)
		// Sweep across the moment at which the receiver closes.
		testbed.Linger(idle + time.Duration(i-messages/2)*time.Millisecond/2)
	}
	bed.AwaitIdle()
	testbed.Equal(t, "entries", bed.Entries(), nil)
	erp.ExpectBodies(testbed.Numbers(messages)...)
}

func TestAPublisherCannotChooseTheIdOrTheAttempt(t *testing.T) {
	t.Parallel()
	eachRoute(t, func(t *testing.T, r route) {
		bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
		bed.Run(r.flowFile(bed, erp.Keys()))
		bed.PublishMany("orders.created", 2, "Redrive-Id", "mine", "Redrive-Attempt", "99", "Redrive-Subject", "other", "Queue", "A")

		calls := erp.Await(2)
		if calls[0].ID == calls[1].ID || calls[0].ID == "mine" {
			t.Errorf("ids %q and %q", calls[0].ID, calls[1].ID)
		}
		testbed.Equal(t, "attempts", testbed.Attempts(calls), []int{1, 1})
		testbed.Equal(t, "subject", calls[0].Header.Values("Redrive-Subject"), []string{"orders.created"})
	})
}
