package integration_test

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// publishQueued publishes messages such as A1, whose first letter is their Queue.
func publishQueued(bed *testbed.Bed, payloads ...string) {
	bed.PublishEach(len(payloads), func(i int) *nats.Msg { return testbed.Msg("orders.created", payloads[i], "Queue", payloads[i][:1]) })
}

// numbered lists the payloads of a queue from one number to another.
func numbered(queue string, from, to int) (payloads []string) {
	for n := from; n <= to; n++ {
		payloads = append(payloads, queue+strconv.Itoa(n))
	}
	return payloads
}

func inQueue(queue string) func(testbed.Call) bool {
	return func(c testbed.Call) bool { return strings.HasPrefix(c.Body, queue) }
}

func callsInQueue(r *testbed.Receiver, queue string) []testbed.Call {
	return r.AwaitMatching(0, inQueue(queue))
}

func TestAKeyWaitsBehindItsFailingMessageWhileOthersFlow(t *testing.T) {
	t.Parallel()
	othersDone := make(chan struct{})
	bed := testbed.New(t)
	erp := testbed.NewReceiver(t, func(c testbed.Call) testbed.Reply {
		switch {
		case c.Body != "A1":
			return testbed.Reply{}
		case c.Attempt <= 2:
			return testbed.Reply{Status: 503}
		}
		return testbed.Gate(othersDone)(c)
	})
	for range 2 {
		bed.Run(testbed.OrdersTo(erp.Keys("timeout: 5m"), orderByQueue, "retry: {attempts: 3, delay: 300ms}"))
	}
	publishQueued(bed, slices.Concat(numbered("A", 1, 5), numbered("B", 1, 5))...)

	testbed.Equal(t, "key B", testbed.Bodies(erp.AwaitMatching(5, inQueue("B"))), numbered("B", 1, 5))
	close(othersDone)
	bed.AwaitIdle()
	calls := callsInQueue(erp, "A")
	testbed.Equal(t, "key A", testbed.Bodies(calls), []string{"A1", "A1", "A1", "A2", "A3", "A4", "A5"})
	testbed.Equal(t, "attempts", testbed.Attempts(calls), []int{1, 2, 3, 1, 1, 1, 1})
	testbed.Equal(t, "order key", calls[0].Header.Get("Redrive-Order-Key"), "A")
}

func TestManyKeysKeepTheirOrderOnSeveralReplicasAndReceivers(t *testing.T) {
	t.Parallel()
	keys, each := testbed.Size(8, 200), testbed.Size(20, 100)
	flaky := func(divisor int) testbed.Script {
		return func(c testbed.Call) testbed.Reply {
			if n, _ := strconv.Atoi(c.Body); n%divisor == 0 && c.Attempt == 1 {
				return testbed.Reply{Status: 503}
			}
			return testbed.Reply{}
		}
	}
	bed, erp, crm := testbed.New(t), testbed.NewReceiver(t, flaky(7)), testbed.NewReceiver(t, flaky(11))
	for range 3 {
		bed.Run(testbed.AlsoTo(testbed.Orders(erp.URL, orderByQueue, "retry: {delay: 20ms}"), "crm", crm.Keys()))
	}
	bed.PublishEach(keys*each, func(i int) *nats.Msg {
		return testbed.Msg("orders.created", strconv.Itoa(i), "Queue", strconv.Itoa(i%keys))
	})

	for divisor, r := range map[int]*testbed.Receiver{7: erp, 11: crm} {
		want, got := make([][]string, keys), make([][]string, keys)
		total := 0
		for i, number := range testbed.Numbers(keys * each) {
			tries := map[bool]int{false: 1, true: 2}[i%divisor == 0]
			want[i%keys], total = append(want[i%keys], slices.Repeat([]string{number}, tries)...), total+tries
		}
		for _, c := range r.Await(total) {
			n, _ := strconv.Atoi(c.Body)
			got[n%keys] = append(got[n%keys], c.Body)
		}
		testbed.Equal(t, "calls by key", got, want)
	}
}

func TestTheMessageOfAKilledWorkerStillComesFirst(t *testing.T) {
	t.Parallel()
	for name, downtime := range map[string]time.Duration{"before the ack wait": 0, "after the ack wait": testbed.AckWait + time.Second} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bed := testbed.New(t)
			erp := testbed.NewReceiver(t, func(c testbed.Call) testbed.Reply {
				if c.Body == "A3" {
					return testbed.Hang(c)
				}
				return testbed.Reply{}
			})
			file := testbed.Orders(erp.URL, orderByQueue, "retry: {attempts: 1}")
			doomed := bed.Start(file)
			publishQueued(bed, numbered("A", 1, 5)...)
			erp.AwaitBody("A3")
			doomed.Kill()
			erp.Set(testbed.Status(200))
			publishQueued(bed, "A6")

			testbed.Linger(downtime)
			bed.Run(file)
			erp.AwaitBody("A6")
			testbed.Equal(t, "calls", testbed.Bodies(erp.Calls()), []string{"A1", "A2", "A3", "A3", "A4", "A5", "A6"})
		})
	}
}

func TestAnyTextIsAnOrderKeyOfItsOwn(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("k", 5<<10)
	keys := []string{"a:b", "a_b", "a b", "a.b", "a..b", "A_B", "*", ">", "Größe 注文", "line\r\nbreak", long + "1", long + "2"}
	bed := testbed.New(t)
	erp := testbed.NewReceiver(t, func(c testbed.Call) testbed.Reply {
		return testbed.Reply{Status: map[bool]int{true: 404}[c.Body == "first" && c.Attempt == 1]}
	})
	bed.Run(testbed.OrdersTo(erp.Keys("map: .body.step"), "order: {key: .body.key}"))
	for _, step := range []string{"first", "second"} {
		for _, key := range keys {
			payload, err := json.Marshal(map[string]string{"key": key, "step": step})
			testbed.Must(t, err)
			bed.Publish("orders.created", string(payload))
		}
	}

	// Of two keys that were taken for one, only one first message would be tried.
	var stored []string
	for _, e := range bed.AwaitEntries(len(keys)) {
		stored = append(stored, e.OrderKey)
	}
	testbed.Equal(t, "keys", slices.Sorted(slices.Values(stored)), slices.Sorted(slices.Values(keys)))
	bed.AwaitHeld(len(keys))
	erp.ExpectBodies(slices.Repeat([]string{"first"}, len(keys))...)
	bed.CLI("retry", "--all")
	erp.AwaitMatching(len(keys), inQueue("second"))
}

func TestKeysCompareAsTextAndTheEmptyKeyIsUnordered(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Reject(404, "number", "empty 1"))
	bed.Run(testbed.OrdersTo(erp.Keys("map: .body.name"), "order: {key: .body.key}"))
	for _, payload := range []string{
		`{"key":7,"name":"number"}`, `{"key":"7","name":"text"}`,
		`{"key":"","name":"empty 1"}`, `{"key":"","name":"empty 2"}`, `{"name":"keyless"}`,
	} {
		bed.Publish("orders.created", payload)
	}

	var reasons []string
	for _, e := range bed.AwaitEntries(3) {
		reasons = append(reasons, e.Reason)
	}
	bed.AwaitHeld(1)
	testbed.Equal(t, "reasons", slices.Sorted(slices.Values(reasons)), []string{"expression", "http_404", "http_404"})
	erp.ExpectBodies("number", "empty 1", "empty 2")
}
