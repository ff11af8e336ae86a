package integration_test

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/integration_test/testbed"
	"github.com/redrive-nats/redrive/worker"
)

func TestEveryTypeOfEventCanBeNotified(t *testing.T) {
	t.Parallel()
	bed, erp, hook := testbed.New(t), testbed.NewReceiver(t, testbed.Status(503)), testbed.NewReceiver(t, testbed.Status(200))
	bed.Run(testbed.WithReceiver(testbed.OrdersTo(erp.Keys(ackApplication, "breaker: {after: 2, probe: 200ms}"), "retry: {attempts: 100, delay: 200ms, factor: 1}",
		"notify: [{events: [retry, escalated, completed, waiting, discarded, outage, restored], to: hook, throttle: 1000/1m}]"), "hook", hook.Keys()))
	bed.PublishMany("orders.created", 2)
	bed.AwaitEvents("outage", 1)
	erp.Set(testbed.Status(202))
	bed.AwaitEvents("waiting", 2)
	calls := testbed.ByBody(erp.Calls())
	ackBySubject(t, bed, calls["0"][len(calls["0"])-1], positiveAck)
	ackBySubject(t, bed, calls["1"][len(calls["1"])-1], `{"status":"permanent"}`)
	bed.CLI("discard", "--yes", bed.AwaitEvents("escalated", 1)[0].ID)
	bed.AwaitIdle()

	notified := map[string]int{}
	for _, c := range hook.Calls() {
		e := testbed.ParseEvent(t, c.Body)
		testbed.Equal(t, "notification", []string{c.Header.Get("Content-Type"), e.Flow, e.Receiver}, []string{"application/json", "orders", "erp"})
		notified[e.Type]++
	}
	testbed.Equal(t, "notifications", notified, map[string]int{
		"retry": bed.CountEvents("retry"), "escalated": 1, "completed": 1, "waiting": 2, "discarded": 1, "outage": 1, "restored": 1,
	})
}

func TestEveryKindOfReceiverCanBeNotified(t *testing.T) {
	t.Parallel()
	bed, erp, chat := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404)), testbed.NewReceiver(t, testbed.Status(200))
	bed.CreateStream(jetstream.StreamConfig{Name: "ALERTS", Subjects: []string{"alerts.>"}})
	var handled testbed.Record[string]
	file := testbed.Orders(erp.URL, "notify: [{events: escalated, to: chat}, {events: escalated, to: feed}, {events: escalated, to: code}]")
	file = testbed.WithReceiver(file, "chat", chat.Keys(`map: '{text: "Order \(.body.id) \(.event): \(.error) (\(.reason))"}'`))
	file = testbed.WithReceiver(file, "feed", `nats: {publish: "alerts.{{ .reason }}"}`)
	bed.Run(testbed.WithReceiver(file, "code", "handler: true"), worker.WithHandler("code", func(_ context.Context, m *worker.Message) error {
		handled.Add(string(m.Data))
		return nil
	}))
	bed.Publish("orders.created", `{"id":7}`)

	id := erp.Await(1)[0].ID
	testbed.Equal(t, "chat", chat.Await(1)[0].Body, `{"text":"Order 7 escalated: HTTP 404 Not Found (http_404)"}`)
	testbed.Equal(t, "id in the handler's event", testbed.ParseEvent(t, handled.Await(t, 1)[0]).ID, id)
	bed.AwaitIdle()
	testbed.Equal(t, "alerts", bed.Count("ALERTS", "alerts.http_404"), 1)
}

func TestAnEventIsNotifiedOnceHoweverManyReplicasRun(t *testing.T) {
	t.Parallel()
	const messages = 30
	bed, erp, hook := testbed.New(t), testbed.NewReceiver(t, testbed.Status(503)), testbed.NewReceiver(t, testbed.Status(200))
	file := testbed.Orders(erp.URL, "retry: {attempts: 3, delay: 50ms}", "notify: [{events: [retry, escalated], to: hook, throttle: 1000/1m}]")
	for range 3 {
		bed.Run(testbed.WithReceiver(file, "hook", hook.Keys(`map: '"\(.raw) \(.event) \(.attempt)"'`)))
	}
	bed.PublishMany("orders.created", messages)

	var want []string
	for _, n := range testbed.Numbers(messages) {
		want = append(want, n+" retry 1", n+" retry 2", n+" escalated 3")
	}
	hook.Await(len(want))
	bed.AwaitIdle()
	hook.ExpectBodies(want...)
}

func TestANotificationOutlivesItsMessageAndItsWorker(t *testing.T) {
	t.Parallel()
	bed, erp, hook := testbed.New(t), testbed.NewReceiver(t, testbed.FailFirst(1, 503)), testbed.NewReceiver(t, testbed.Hang)
	file := testbed.WithReceiver(testbed.Orders(erp.URL, "retry: {delay: 50ms}", "notify: [{events: retry, to: hook}]"), "hook", hook.Keys("map: .body.customer"))
	doomed := bed.Start(file)
	bed.Publish("orders.created", `{"customer":"c-17"}`)
	bed.AwaitEvents("completed", 1)
	hook.Await(1)
	doomed.Kill()

	hook.Set(testbed.Status(200))
	bed.Run(file)
	calls := hook.Await(2)
	bed.AwaitIdle()
	hook.ExpectBodies("c-17", "c-17")
	testbed.Equal(t, "key of the repeat", calls[1].Header.Get("Idempotency-Key"), calls[0].Header.Get("Idempotency-Key"))
}

func TestAFailedNotificationIsRetriedAndCausesNoOther(t *testing.T) {
	t.Parallel()
	bed, erp, hook := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404)), testbed.NewReceiver(t, testbed.Status(503))
	bed.Run(testbed.WithReceiver(testbed.Orders(erp.URL, "notify: [{events: [retry, escalated, completed], to: hook}]"), "hook", hook.Keys()))
	bed.Publish("orders.created", "7")

	hook.Await(1)
	hook.Set(testbed.Status(200))
	calls := hook.Await(2)
	bed.AwaitIdle()
	hook.ExpectBodies(calls[0].Body, calls[0].Body)
}

func TestANotificationThatFailsForGoodIsStoredAndCanBeRedriven(t *testing.T) {
	t.Parallel()
	bed, erp, smtp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404)), testbed.NewMailServer(t, testbed.SMTP{})
	smtp.Refuse(550, "no such mailbox")
	bed.Run(mailOnEscalation(erp, `subject: "Order {{ .body.id }}: {{ .reason }}"`), smtp.Option())
	bed.Publish("orders.created", `{"id":7}`)

	bed.AwaitEntries(2)
	bed.AwaitIdle()
	e := bed.AwaitEntries(2)[1]
	testbed.Equal(t, "entry", []string{e.Receiver, e.Reason}, []string{"ops", "smtp_550"})
	testbed.Contains(t, "list", bed.CLI("list", "--receiver", "ops").Stdout, "smtp_550")

	smtp.Accept()
	bed.CLI("retry", "--receiver", "ops")
	testbed.Equal(t, "subject", smtp.Await(1)[0].Subject, "Order 7: http_404")
	testbed.Equal(t, "entry left", bed.AwaitEntries(1)[0].Receiver, "erp")
	erp.ExpectBodies(`{"id":7}`)
}

func TestADigestCountsExactlyWhatTheThrottleKeptBack(t *testing.T) {
	t.Parallel()
	bed, hook := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
	erp := testbed.NewReceiver(t, func(c testbed.Call) testbed.Reply {
		n, _ := strconv.Atoi(c.Body)
		return testbed.Reply{Status: []int{404, 503, 503}[n%3]}
	})
	file := testbed.WithReceiver(testbed.Orders(erp.URL, "retry: {attempts: 2, delay: 50ms}",
		"notify: [{events: [retry, escalated], to: hook, throttle: 2/4s}]"), "hook", hook.Keys())
	first := bed.Run(file)
	bed.Run(file)
	bed.PublishMany("orders.created", 60)
	bed.AwaitEventCount("escalated", 60)
	first.Stop()

	want := map[string]int{"retry http_503": 40, "escalated http_503": 40, "escalated http_404": 20}
	var digests int
	testbed.Eventually(t, func() error {
		counted := map[string]int{}
		digests = 0
		for _, c := range hook.Calls() {
			e := testbed.ParseEvent(t, c.Body)
			if e.Digest.Count == 0 {
				counted[e.Type+" "+e.Reason]++
				continue
			}
			digests++
			for reason, n := range e.Digest.Reasons {
				counted[e.Type+" "+reason] += n
			}
		}
		if !maps.Equal(counted, want) {
			return fmt.Errorf("notified or counted %v, want %v", counted, want)
		}
		return nil
	})
	if digests < 2 {
		t.Errorf("%d digests for two types of event", digests)
	}

	// The next window starts afresh.
	bed.Publish("orders.late", "0")
	hook.AwaitMatching(1, func(c testbed.Call) bool { return testbed.ParseEvent(t, c.Body).Subject == "orders.late" })
}

func TestANotificationOfAWaitOrADiscardSeesThePayload(t *testing.T) {
	t.Parallel()
	bed, erp, hook := testbed.New(t), testbed.NewReceiver(t, testbed.Status(202)), testbed.NewReceiver(t, testbed.Status(200))
	bed.Run(testbed.WithReceiver(testbed.OrdersTo(erp.Keys(ackApplication), "notify: [{events: [waiting, discarded], to: hook}]"),
		"hook", hook.Keys(`map: '"\(.event) \(.raw)"'`)))
	bed.Publish("orders.created", "7")
	hook.Await(1)
	ackBySubject(t, bed, erp.Calls()[0], `{"status":"transient"}`)
	hook.Await(2)
	ackBySubject(t, bed, erp.Calls()[0], `{"status":"permanent"}`)
	bed.CLI("discard", "--yes", bed.AwaitEntries(1)[0].ID)

	testbed.Equal(t, "notifications", testbed.Bodies(hook.Await(3)), []string{"waiting 7", "waiting 7", "discarded 7"})
}

func TestAnOrderlyStopLetsANotificationFinish(t *testing.T) {
	t.Parallel()
	bed, erp, chat := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404)), testbed.NewReceiver(t, testbed.Slow(2*time.Second))
	file := strings.Replace(testbed.Orders(erp.URL, "notify: [{events: escalated, to: chat}]"), "receivers:\n", "receivers:\n  chat: {"+chat.Keys()+"}\n", 1)
	first := bed.Run(file)
	testbed.Contains(t, "status", bed.CLI("status", "--json").Stdout, `"flows":["orders"]`)
	bed.Publish("orders.created", "7")
	chat.Await(1)
	first.Stop()

	bed.Run(file)
	bed.AwaitIdle()
	testbed.Equal(t, "calls", len(chat.Calls()), 1)
}
