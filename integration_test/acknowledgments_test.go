package integration_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

const (
	ackApplication = "ack: application"
	positiveAck    = `{"status":"positive"}`
)

// ackBySubject publishes an acknowledgment as any NATS client would.
func ackBySubject(t *testing.T, bed *testbed.Bed, c testbed.Call, body string) {
	t.Helper()
	bed.Publish(c.Header.Get("Redrive-Ack-Subject"), body)
}

func ackByURL(t *testing.T, _ *testbed.Bed, c testbed.Call, body string) {
	t.Helper()
	if status, text := testbed.Request(http.MethodPost, c.Header.Get("Redrive-Ack-Url"), body); status/100 != 2 {
		t.Fatalf("acknowledgment refused: %d %s", status, text)
	}
}

func TestAnAcknowledgmentSettlesItsMessage(t *testing.T) {
	t.Parallel()
	for name, ack := range map[string]func(*testing.T, *testbed.Bed, testbed.Call, string){"by subject": ackBySubject, "by URL": ackByURL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(202))
			bed.Start(testbed.OrdersTo(erp.Keys(ackApplication), "concurrency: 1"))
			bed.Publish("orders.created", "good")
			bed.Publish("orders.created", "bad")
			// With one slot, two waits show that a wait holds none.
			bed.AwaitEvents("waiting", 2)
			good, bad := erp.AwaitBody("good"), erp.AwaitBody("bad")

			ack(t, bed, good, `{"status":"transient","detail":"posting"}`)
			testbed.Equal(t, "detail", bed.AwaitEvents("waiting", 3)[2].Detail, "posting")
			testbed.Equal(t, "completed before the positive one", bed.Events("completed"), nil)
			ack(t, bed, good, positiveAck)
			ack(t, bed, bad, `{"status":"permanent","detail":"no such customer"}`)

			testbed.Equal(t, "completed", bed.AwaitEvents("completed", 1)[0].ID, good.ID)
			e := bed.AwaitEntries(1)[0]
			testbed.Equal(t, "entry", []any{e.ID, e.Reason, e.Error, e.Attempts}, []any{bad.ID, "ack_negative", "no such customer", 1})

			// Repeats, even with another status, change nothing.
			ack(t, bed, good, positiveAck)
			ack(t, bed, good, `{"status":"permanent"}`)
			ack(t, bed, bad, `{"status":"permanent","detail":"again"}`)
			bed.AwaitIdle()
			testbed.Equal(t, "entries", bed.Entries(), []testbed.Entry{e})
			testbed.Equal(t, "completed and escalated", []int{bed.CountEvents("completed"), bed.CountEvents("escalated")}, []int{1, 1})
			erp.ExpectBodies("good", "bad")
		})
	}
}

func TestAnAcknowledgmentCountsBeforeThe202(t *testing.T) {
	t.Parallel()
	answer := make(chan struct{})
	bed := testbed.New(t)
	erp := testbed.NewReceiver(t, func(c testbed.Call) testbed.Reply {
		testbed.Gate(answer)(c)
		return testbed.Reply{Status: 202}
	})
	bed.Start(testbed.OrdersTo(erp.Keys(ackApplication, "timeout: 5m")))
	bed.PublishMany("orders.created", 2)
	ackBySubject(t, bed, erp.AwaitBody("0"), positiveAck)
	ackByURL(t, bed, erp.AwaitBody("1"), `{"status":"permanent","detail":"early"}`)
	testbed.Linger(500 * time.Millisecond)
	close(answer)

	testbed.Equal(t, "completed", bed.AwaitEvents("completed", 1)[0].ID, erp.AwaitBody("0").ID)
	testbed.Equal(t, "error", bed.AwaitEntries(1)[0].Error, "early")
	bed.AwaitIdle()
	erp.ExpectBodies("0", "1")
}

func TestAcknowledgmentsThatRaceThe202AllCount(t *testing.T) {
	t.Parallel()
	messages := testbed.Size(100, 5000)
	bed := testbed.New(t)
	erp := testbed.NewReceiver(t, func(c testbed.Call) testbed.Reply {
		n, _ := strconv.Atoi(c.Body)
		time.AfterFunc(time.Duration(n%20)*time.Millisecond, func() {
			_ = bed.NC.Publish(c.Header.Get("Redrive-Ack-Subject"), []byte(positiveAck))
		})
		return testbed.Reply{Status: 202}
	})
	for range 2 {
		bed.Run(testbed.OrdersTo(erp.Keys(ackApplication)))
	}
	bed.PublishMany("orders.created", messages)

	bed.AwaitEventCount("completed", messages)
	bed.AwaitIdle()
	erp.ExpectBodies(testbed.Numbers(messages)...)
}

func TestSilenceEscalatesAndALatePositiveRemovesTheEntry(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(202))
	bed.Run(testbed.OrdersTo(erp.Keys(ackApplication, "ack_timeout: 2s")))
	start := time.Now()
	bed.Publish("orders.created", "7")

	e := bed.AwaitEntries(1)[0]
	testbed.Equal(t, "entry", []any{e.Reason, e.Attempts}, []any{"ack_timeout", 1})
	if waited := time.Since(start); waited < 2*time.Second {
		t.Errorf("escalated after %v", waited)
	}
	ackBySubject(t, bed, erp.Calls()[0], positiveAck)
	bed.AwaitEntries(0)
	bed.AwaitEvents("completed", 1)
	bed.AwaitIdle()
	erp.ExpectBodies("7")
}

func TestATransientAcknowledgmentStartsTheTimeoutAfresh(t *testing.T) {
	t.Parallel()
	const timeout = 8 * time.Second
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(202))
	bed.Run(testbed.OrdersTo(erp.Keys(ackApplication, "ack_timeout: 8s")))
	bed.Publish("orders.created", "7")
	call := erp.AwaitBody("7")
	testbed.Linger(3 * time.Second)
	renewed := time.Now()
	ackBySubject(t, bed, call, `{"status":"transient"}`)

	testbed.Equal(t, "reason", bed.AwaitEntries(1)[0].Reason, "ack_timeout")
	if waited := time.Since(renewed); waited < timeout {
		t.Errorf("escalated %v after the transient acknowledgment, want %v", waited, timeout)
	}
	erp.ExpectBodies("7")
}

func TestAnAcknowledgmentCountsWhileNoWorkerRuns(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(202))
	file := testbed.OrdersTo(erp.Keys(ackApplication, "ack_timeout: 6s"))
	first := bed.Run(file)
	bed.Publish("orders.created", "7")
	bed.AwaitEvents("waiting", 1)
	first.Stop()
	ackBySubject(t, bed, erp.Calls()[0], positiveAck)

	testbed.Linger(7 * time.Second) // The timeout passes too, but the acknowledgment came first.
	bed.Run(file)
	bed.AwaitEvents("completed", 1)
	bed.AwaitIdle()
	testbed.Equal(t, "escalations", bed.Events("escalated"), nil)
	erp.ExpectBodies("7")
}

func TestAnAcknowledgmentCountsAtAnotherReplicaAfterAKill(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(202))
	sender := bed.Start(testbed.OrdersTo(erp.Keys(ackApplication)))
	bed.Publish("orders.created", "7")
	bed.AwaitEvents("waiting", 1)
	sender.Kill()

	other := bed.Start(testbed.OrdersTo(erp.Keys(ackApplication)))
	address := strings.Replace(erp.Calls()[0].Header.Get("Redrive-Ack-Url"), sender.URL+"/acks/", other.URL+"/acks/", 1)
	status, _ := testbed.Request(http.MethodPost, address, positiveAck)
	testbed.Equal(t, "class of the status", status/100, 2)
	bed.AwaitEvents("completed", 1)
	erp.ExpectBodies("7")
}

func TestBadAcknowledgmentsChangeNothingAndAreCounted(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(202))
	w := bed.Start(testbed.OrdersTo(erp.Keys(ackApplication)))
	bed.Publish("orders.created", "7")
	bed.AwaitEvents("waiting", 1)
	call := erp.Calls()[0]
	address, subject := call.Header.Get("Redrive-Ack-Url"), call.Header.Get("Redrive-Ack-Subject")
	token := address[strings.LastIndex(address, "/")+1:]
	altered := []byte(token)
	altered[len(token)-3] = map[bool]byte{false: 'a', true: 'b'}[token[len(token)-3] == 'a']

	cases := []struct{ token, body, named string }{
		{"unknown", positiveAck, "token"},
		{call.ID, positiveAck, "token"},
		{string(altered), positiveAck, "token"},
		{token, `positive`, "JSON"},
		{token, `{}`, "status"},
		{token, `{"status":"done"}`, "status"},
		{token, `{"status":"positive","detail":"` + strings.Repeat("x", 64<<10) + `"}`, "64"},
	}
	for _, c := range cases {
		status, text := testbed.Request(http.MethodPost, strings.Replace(address, token, c.token, 1), c.body)
		testbed.Equal(t, fmt.Sprintf("class of the status for %.30s to %s", c.body, c.token), status/100, 4)
		testbed.Contains(t, "answer", text, c.named)
		bed.Publish(strings.Replace(subject, token, c.token, 1), c.body)
	}
	testbed.Eventually(t, func() error {
		if got := rejectedAcknowledgments(w); got != 2*len(cases) {
			return fmt.Errorf("%d counted, want %d", got, 2*len(cases))
		}
		return nil
	})
	testbed.Equal(t, "outcomes", bed.CountEvents("completed")+bed.CountEvents("escalated"), 0)

	ackByURL(t, bed, call, positiveAck)
	bed.AwaitEvents("completed", 1)
	erp.ExpectBodies("7")
}

func rejectedAcknowledgments(w *testbed.Process) (count int) {
	_, metrics := w.Get("/metrics")
	for _, m := range regexp.MustCompile(`(?m)^redrive_\w*ack\w*_total\S* (\d+)$`).FindAllStringSubmatch(metrics, -1) {
		n, _ := strconv.Atoi(m[1])
		count += n
	}
	return count
}
