package integration_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/integration_test/testbed"
	"github.com/redrive-nats/redrive/worker"
)

func TestAHandlerSteersWithItsError(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Run(testbed.OrdersTo("handler: true, timeout: 2s", "retry: {attempts: 2, delay: 50ms}"),
		worker.WithHandler("erp", func(ctx context.Context, m *worker.Message) error {
			switch string(m.Data) {
			case "error":
				return errors.New("ledger is locked")
			case "permanent":
				return fmt.Errorf("charging: %w", worker.Permanent(errors.New("no such account")))
			case "later":
				return worker.RetryAfter(errors.New("busy"), 1500*time.Millisecond)
			case "panic":
				panic("out of range")
			case "hang":
				<-ctx.Done()
				return ctx.Err()
			}
			return nil
		}))
	want := map[string]struct {
		reason, text string
		attempts     int
	}{
		"error": {"handler", "ledger is locked", 2}, "permanent": {"handler", "no such account", 1},
		"later": {"handler", "busy", 2}, "panic": {"panic", "out of range", 2}, "hang": {"timeout", "", 2},
	}
	bed.Publish("orders.created", "fine")
	for payload := range want {
		bed.Publish("orders.created", payload)
	}

	bed.AwaitIdle()
	for _, e := range bed.AwaitEntries(len(want)) {
		w := want[e.Payload]
		testbed.Equal(t, e.Payload, []any{e.Reason, e.Attempts, len(e.History)}, []any{w.reason, w.attempts, w.attempts})
		testbed.Contains(t, "error", e.Error, w.text)
		if waited := e.StoredAt.Sub(e.History[0].At); e.Payload == "later" && waited < 1400*time.Millisecond {
			t.Errorf("RetryAfter waited %v", waited)
		}
	}
}

func TestAHandlerSeesTheMessageInAConfigurationOfStructs(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	var seen testbed.Record[[]any]
	bed.Go(&flows.Config{
		Receivers: map[string]*flows.Receiver{"charge": {Handler: true}},
		Flows: map[string]*flows.Flow{"orders": {
			Subjects: []string{"orders.>"}, To: []string{"charge"}, Order: &flows.Order{Key: flows.Expression(".body.id")},
		}},
	}, worker.WithHandler("charge", func(_ context.Context, m *worker.Message) error {
		seen.Add([]any{m.ID != "", m.Flow, m.Subject, m.Header["X-Tenant"][0], string(m.Data), m.Attempt, m.ConversationID, m.OrderKey})
		return nil
	})).AwaitReady()
	bed.Publish("orders.created", `{"id":7}`, "X-Tenant", "a", "Redrive-Conversation-Id", "t1")

	testbed.Equal(t, "message", seen.Await(t, 1)[0], []any{true, "orders", "orders.created", "a", `{"id":7}`, 1, "t1", "7"})
}

func TestAWorkerThatLacksAHandlerRefusesToStart(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	testbed.Contains(t, "error", refusalToRun(t, bed, testbed.OrdersTo("handler: true")), "erp", "handler")
}

func TestEmitsArePublishedOnlyOnSuccessAndOnlyOnce(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.CreateStream(jetstream.StreamConfig{Name: "BILLING", Subjects: []string{"billing.>"}})
	bed.Run(testbed.OrdersTo("handler: true", "retry: {attempts: 1000, delay: 100ms, factor: 1}"),
		worker.WithHandler("erp", func(_ context.Context, m *worker.Message) error {
			m.Emit("billing.charged", fmt.Appendf(nil, "attempt %d", m.Attempt))
			m.Emit("mail.receipt", m.Data)
			if m.Attempt == 1 {
				return errors.New("not yet")
			}
			return nil
		}))
	bed.Publish("orders.created", "7")

	// No stream takes the second emit, which fails the attempts from the second on.
	testbed.Contains(t, "error of a failed emit", bed.AwaitEvents("retry", 3)[1].Error, "mail.receipt")
	bed.CreateStream(jetstream.StreamConfig{Name: "MAIL", Subjects: []string{"mail.>"}})
	bed.AwaitEvents("completed", 1)
	testbed.Equal(t, "charges", storedPayloads(bed, "BILLING"), []string{"attempt 2"})
	testbed.Equal(t, "receipts", storedPayloads(bed, "MAIL"), []string{"7"})
}

func TestAMessageThatKillsTheProcessIsEscalatedAndItsNeighboursAreNot(t *testing.T) {
	t.Parallel()
	const neighbours = 20
	bed := testbed.New(t)
	file := testbed.OrdersTo("handler: true", "retry: {attempts: 1}")
	bed.Run(file, worker.WithHandler("erp", fatalHandler)).Stop()
	bed.CreateStream(jetstream.StreamConfig{Name: "DONE", Subjects: []string{"done"}})
	payloads := slices.Insert(testbed.Numbers(neighbours), neighbours/2, "panic", "exit")
	bed.PublishEach(len(payloads), func(i int) *nats.Msg { return testbed.Msg("orders.created", payloads[i]) })

	path := testbed.WriteFile(t, "flows.yaml", file)
	for crashes := 0; ; crashes++ {
		cmd := exec.Command(os.Args[0])
		cmd.Env = bed.Env(fatalWorkerVariable+"="+path, "GORACE=atexit_sleep_ms=0")
		if drained := runUntilDrained(t, bed, testbed.Spawn(t, cmd)); drained {
			break
		}
		if crashes == 10 {
			t.Fatal("one message has killed the worker more than 10 times")
		}
	}
	reasons := map[string]string{}
	for _, e := range bed.Entries() {
		reasons[e.Payload] = e.Reason
	}
	testbed.Equal(t, "reasons", reasons, map[string]string{"panic": "panic", "exit": "crash"})
	testbed.Equal(t, "neighbours delivered", bed.Count("DONE", ">"), neighbours)
	testbed.Equal(t, "escalations", bed.CountEvents("escalated"), 2)
}

func runUntilDrained(t *testing.T, bed *testbed.Bed, p *testbed.Process) (drained bool) {
	t.Helper()
	testbed.Until(t, "the stream is empty or the worker dies", func() bool {
		select {
		case <-p.Exited():
			testbed.Equal(t, "exit code", p.Wait(), fatalExitCode)
			return true
		default:
			drained = bed.Count(bed.Stream("FLOW_orders"), ">") == 0
			return drained
		}
	})
	return drained
}

// fatalWorkerVariable names a flow file, and turns the test binary into a
// worker with fatalHandler.
const (
	fatalWorkerVariable = "REDRIVE_TEST_FATAL_WORKER"
	fatalExitCode       = 42
)

func runFatalWorker(path string) error {
	cfg, err := flows.Load(path)
	if err != nil {
		return err
	}
	nc, err := nats.Connect(os.Getenv("NATS_URL"), worker.ConnectOptions()...)
	if err != nil {
		return err
	}
	w, err := worker.New(nc, cfg, worker.WithHandler("erp", fatalHandler), worker.WithLogger(zerolog.New(os.Stderr)))
	if err != nil {
		return err
	}
	return w.Run(context.Background())
}

func fatalHandler(_ context.Context, m *worker.Message) error {
	switch string(m.Data) {
	case "panic":
		panic("out of range")
	case "exit":
		os.Exit(fatalExitCode)
	}
	// Long enough for the neighbours to be running when the process ends.
	time.Sleep(50 * time.Millisecond)
	m.Emit("done", m.Data)
	return nil
}

// refusalToRun returns why a worker does not start, whether New or Run says it.
func refusalToRun(t *testing.T, bed *testbed.Bed, flowFile string, opts ...worker.Option) string {
	t.Helper()
	w, err := worker.New(bed.Connect(worker.ConnectOptions()...), bed.Load(flowFile), opts...)
	if err == nil {
		err = w.Run(bed.Context())
	}
	if err == nil {
		t.Fatal("the worker ran")
	}
	return err.Error()
}

func storedPayloads(bed *testbed.Bed, stream string) (payloads []string) {
	for _, m := range bed.Messages(stream, ">") {
		payloads = append(payloads, string(m.Data))
	}
	return payloads
}
