package integration_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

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
