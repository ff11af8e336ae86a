package integration_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redrive-nats/redrive/integration_test/testbed"
	"github.com/redrive-nats/redrive/worker"
)

func TestValuesAsLargeAsThePayloadStopNoEscalation(t *testing.T) {
	t.Parallel()
	const size = 128 << 10
	for name, flowKey := range map[string]string{
		"conversation id": "conversation_id: .raw",
		"custom status":   `store: {custom_status: "{{ .raw }}"}`,
		"order key":       "order: {key: .raw}",
		"picked name":     "pick: 'if .raw == \"small\" then \"erp\" else .raw end'",
		"error text":      "order: {key: 'if .raw == \"small\" then \"\" else error(.raw) end'}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bed, hook := testbed.New(t, testbed.MaxPayload(size)), testbed.NewReceiver(t, testbed.Status(200))
			erp := testbed.NewReceiver(t, testbed.Status(503))
			bed.Run(testbed.WithReceiver(testbed.Orders(erp.URL, flowKey, "retry: {attempts: 2, delay: 50ms}", "notify: [{events: escalated, to: hook}]"), "hook", hook.Keys()))
			// JSON makes six bytes of each of these.
			large := strings.Repeat("\x01", size)
			bed.Publish("orders.created", large)
			bed.Publish("orders.created", "small")

			bed.AwaitEvents("escalated", 2)
			var stored []string
			for _, e := range bed.AwaitEntries(2) {
				stored = append(stored, bed.Payload(e))
			}
			testbed.Equal(t, "payloads", slices.Sorted(slices.Values(stored)), []string{large, "small"})
			hook.Await(2)
			bed.CLI("discard", "--all", "--yes")
			bed.AwaitIdle()
		})
	}
}

func TestALongSubjectAndAHugeResponseFitASmallMaxPayload(t *testing.T) {
	t.Parallel()
	subject := "orders.Größe/" + strings.Repeat("s", 3000)
	eachRoute(t, func(t *testing.T, r route) {
		bed := testbed.New(t, testbed.MaxPayload(16<<10))
		erp := testbed.NewReceiver(t, func(testbed.Call) testbed.Reply {
			return testbed.Reply{Status: 503, Header: http.Header{"X-Long": {strings.Repeat("h", 20<<10)}}, Body: everyByte(1 << 20)}
		})
		bed.Run(r.flowFile(bed, erp.Keys(), "retry: {attempts: 3, delay: 50ms}"))
		bed.Publish(subject, "7")

		testbed.Equal(t, "event's subject", bed.AwaitEvents("escalated", 1)[0].Subject, subject)
		e := bed.AwaitEntries(1)[0]
		testbed.Equal(t, "entry", []any{e.Attempts, e.Reason, bed.Payload(e)}, []any{3, "http_503", "7"})
		erp.Set(testbed.Status(200))
		bed.CLI("retry", e.ID)
		testbed.Equal(t, "subject of the redrive", erp.Await(4)[3].Header.Get("Redrive-Subject"), erp.Calls()[0].Header.Get("Redrive-Subject"))
	})
}

func TestAHandlerThatNeverReturnsTimesOutAndCannotBlockAStop(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	w := bed.Run(testbed.OrdersTo("handler: true, timeout: 300ms", "retry: {attempts: 1}"),
		worker.WithShutdownTimeout(time.Second), worker.WithHandler("erp", func(context.Context, *worker.Message) error {
			<-t.Context().Done()
			return nil
		}))
	bed.Publish("orders.created", "7")

	testbed.Equal(t, "reason", bed.AwaitEntries(1)[0].Reason, "timeout")
	w.Stop()
}
