package integration_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestWaitingRetriesDoNotHoldUpAHealthyMessage(t *testing.T) {
	t.Parallel()
	// More than the 1,000 that a consumer lets wait by default.
	waiting := testbed.Size(1100, 1500)
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(503))
	bed.Run(testbed.Orders(erp.URL, "retry: {delay: 1h}"))
	bed.PublishMany("orders.created", waiting)
	erp.Await(waiting)

	erp.Set(testbed.Status(200))
	bed.Publish("orders.created", "healthy")
	erp.AwaitBody("healthy")
	testbed.Equal(t, "calls", len(erp.Calls()), waiting+1)
}

// The server redelivers nothing while NAKs come less than 10 ms apart. The test
// is not parallel, because it reads the clock.
func TestRetriesAreOnTimeDuringAFloodOfFailures(t *testing.T) {
	const delay, allowance = time.Second, time.Second
	gap, messages := testbed.Size(5*time.Millisecond, time.Millisecond), testbed.Size(600, 10_000)
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.FailFirst(1, 503))
	bed.Run(testbed.Orders(erp.URL, "retry: {delay: 1s, factor: 1}"))

	start := time.Now()
	for i, number := range testbed.Numbers(messages) {
		testbed.Linger(time.Until(start.Add(time.Duration(i) * gap)))
		testbed.Must(t, bed.NC.Publish("orders.created", []byte(number)))
	}
	for body, calls := range testbed.ByBody(erp.Await(2 * messages)) {
		if !slices.Equal(testbed.Attempts(calls), []int{1, 2}) {
			t.Fatalf("message %s had the attempts %v", body, testbed.Attempts(calls))
		}
		if waited := calls[1].At.Sub(calls[0].At); waited < delay || waited > delay+allowance {
			t.Fatalf("message %s was retried after %v, want %v", body, waited, delay)
		}
	}
}

func TestNoRetryComesBeforeItsTime(t *testing.T) {
	t.Parallel()
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		retry, retryAfter string
		waits             []time.Duration
	}{
		"factor":            {retry: "{attempts: 4, delay: 200ms, factor: 3, max_delay: 1s}", waits: []time.Duration{200 * ms, 600 * ms, 1000 * ms}},
		"schedule":          {retry: "{schedule: [900ms, 100ms, 500ms]}", waits: []time.Duration{900 * ms, 100 * ms, 500 * ms}},
		"Retry-After":       {retry: "{attempts: 2, delay: 50ms}", retryAfter: "2", waits: []time.Duration{2000 * ms}},
		"past the ack wait": {retry: "{attempts: 2, delay: 12s, factor: 1}", waits: []time.Duration{12 * time.Second}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bed := testbed.New(t)
			erp := testbed.NewReceiver(t, func(testbed.Call) testbed.Reply {
				return testbed.Reply{Status: 503, Header: http.Header{"Retry-After": {c.retryAfter}}}
			})
			bed.Run(testbed.Orders(erp.URL, "retry: "+c.retry))
			bed.Publish("orders.created", "7")

			testbed.Equal(t, "attempts", bed.AwaitEntries(1)[0].Attempts, len(c.waits)+1)
			calls := erp.Await(len(c.waits) + 1)
			for i, want := range c.waits {
				if waited := calls[i+1].At.Sub(calls[i].At); waited < want {
					t.Errorf("attempt %d came after %v, want %v", i+2, waited, want)
				}
			}
		})
	}
}

func TestAWaitingRetryKeepsItsCountAndTimeWhenItsWorkerStops(t *testing.T) {
	t.Parallel()
	const delay = 8 * time.Second
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.FailFirst(2, 503))
	file := testbed.Orders(erp.URL, "retry: {schedule: [50ms, 8s], jitter: 0}")
	first := bed.Start(file)
	bed.Publish("orders.created", "7")
	erp.Await(2)
	bed.Run(file)
	first.Stop()

	calls := erp.Await(3)
	bed.AwaitIdle()
	testbed.Equal(t, "attempts", testbed.Attempts(erp.Calls()), []int{1, 2, 3})
	if waited := calls[2].At.Sub(calls[1].At); waited < delay || waited > 2*delay {
		t.Errorf("the retry came after %v, want %v", waited, delay)
	}
}
