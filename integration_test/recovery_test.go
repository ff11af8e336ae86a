package integration_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestDeliveryResumesWhenConsumersAreDeleted(t *testing.T) {
	t.Parallel()
	eachRoute(t, func(t *testing.T, r route) {
		bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
		bed.Run(r.flowFile(bed, erp.Keys()))
		bed.Publish("orders.created", "before")
		erp.Await(1)
		bed.AwaitIdle()

		for _, s := range bed.Streams() {
			deleteConsumers(t, bed, s.Config.Name)
		}
		bed.Publish("orders.created", "after")
		erp.AwaitBody("after")
		bed.AwaitIdle()
		erp.ExpectBodies("before", "after")
	})
}

func TestARetryKeepsItsCountAndTimeWhenItsConsumerIsDeleted(t *testing.T) {
	t.Parallel()
	const delay = 3 * time.Second
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.FailFirst(2, 503))
	bed.Run(testbed.Orders(erp.URL, "retry: {schedule: [10ms, 3s]}"))
	bed.Publish("orders.created", "waiting")
	bed.AwaitEvents("retry", 2)

	deleteConsumers(t, bed, bed.Stream("FLOW_orders"))

	calls := erp.Await(3)
	testbed.Equal(t, "attempts", testbed.Attempts(calls), []int{1, 2, 3})
	if waited := calls[2].At.Sub(calls[1].At); waited < delay {
		t.Errorf("the retry came after %v, want %v", waited, delay)
	}
}

func TestAWorkerWithoutItsConsumerIsNotReady(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
	w, stream := bed.Start(testbed.Orders(erp.URL)), bed.Stream("FLOW_orders")
	// A work queue takes only one consumer for a subject, so this one is in the way.
	w.Signal(syscall.SIGSTOP)
	deleteConsumers(t, bed, stream)
	_, err := bed.JS.CreateConsumer(bed.Context(), stream, jetstream.ConsumerConfig{Durable: "squatter"})
	testbed.Must(t, err)
	w.Signal(syscall.SIGCONT)

	testbed.Contains(t, "/readyz", w.AwaitNotReady(), "orders")
	bed.Publish("orders.created", "7")
	testbed.Must(t, bed.JS.DeleteConsumer(bed.Context(), stream, "squatter"))
	erp.AwaitBody("7")
	w.AwaitReady()
}

func TestARecreatedStreamOverwritesNoOlderEntry(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404))
	w := bed.Start(testbed.Orders(erp.URL))
	bed.Publish("orders.created", "older")
	older := bed.AwaitEntries(1)[0]
	bed.AwaitIdle()

	w.Signal(syscall.SIGSTOP)
	testbed.Must(t, bed.JS.DeleteStream(bed.Context(), bed.Stream("FLOW_orders")))
	bed.CreateStream(jetstream.StreamConfig{Name: "SQUATTER", Subjects: []string{"orders.>"}})
	w.Signal(syscall.SIGCONT)
	testbed.Contains(t, "/readyz", w.AwaitNotReady(), "orders")
	testbed.Must(t, bed.JS.DeleteStream(bed.Context(), "SQUATTER"))
	w.AwaitReady()

	bed.Publish("orders.created", "newer")
	entries := bed.AwaitEntries(2)
	testbed.Equal(t, "older entry", entries[0], older)
	testbed.Equal(t, "newer payload", entries[1].Payload, "newer")
	bed.AwaitEvents("escalated", 2)
}

func TestDeliveryResumesWhenAFlowsStreamIsRecreated(t *testing.T) {
	t.Parallel()
	eachRoute(t, func(t *testing.T, r route) {
		bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
		bed.Run(r.flowFile(bed, erp.Keys()))
		bed.Publish("orders.created", "before")
		erp.Await(1)
		bed.AwaitIdle()

		name, err := bed.JS.StreamNameBySubject(bed.Context(), "orders.created")
		testbed.Must(t, err)
		config := bed.StreamInfo(name).Config
		testbed.Must(t, bed.JS.DeleteStream(bed.Context(), name))
		bed.CreateStream(config)
		bed.Publish("orders.created", "after")
		if erp.AwaitBody("after").ID == erp.AwaitBody("before").ID {
			t.Error("two messages have one id")
		}
	})
}

func TestAWorkerOutlastsAnOutageOfNATS(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(503))
	w := bed.Start(testbed.Orders(erp.URL, "retry: {attempts: 100, delay: 2s, factor: 1}"))
	bed.Publish("orders.created", "waiting")
	bed.AwaitEvents("retry", 1)

	bed.StopNATS()
	testbed.Contains(t, "/readyz", w.AwaitNotReady(), "NATS")
	status, _ := w.Get("/healthz")
	testbed.Equal(t, "/healthz", status, 200)
	// In full, longer than the 60 reconnects that nats.go tries by default.
	testbed.Linger(testbed.Size(3*time.Second, 150*time.Second))
	erp.Set(testbed.Status(200))
	bed.StartNATS()

	w.AwaitReady()
	bed.Publish("orders.created", "new")
	erp.AwaitBody("new")
	testbed.Equal(t, "completed id", bed.AwaitEvents("completed", 1)[0].ID, erp.AwaitBody("waiting").ID)
	testbed.Equal(t, "entries", bed.Entries(), nil)
}

func TestAFailureWhileCutOffFromNATSIsStillEscalated(t *testing.T) {
	t.Parallel()
	answer := make(chan struct{})
	bed := testbed.New(t)
	erp := testbed.NewReceiver(t, func(c testbed.Call) testbed.Reply {
		testbed.Gate(answer)(c)
		return testbed.Reply{Status: 404}
	})
	link := testbed.NewProxy(t, bed.Servers[0].Addr)
	w := bed.Start(testbed.Orders(erp.URL), "NATS_URL=nats://"+link.Addr)
	bed.Publish("orders.created", "bad")
	erp.Await(1)

	link.Cut()
	w.AwaitNotReady()
	close(answer)
	testbed.Linger(time.Second)
	link.Restore()
	expectOneEscalation(t, bed, "bad")
}

func deleteConsumers(t *testing.T, bed *testbed.Bed, stream string) {
	t.Helper()
	for _, c := range bed.Consumers(stream) {
		testbed.Must(t, bed.JS.DeleteConsumer(bed.Context(), stream, c.Name))
	}
}
