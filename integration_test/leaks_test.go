package integration_test

import (
	"context"
	"errors"
	"fmt"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redrive-nats/redrive/integration_test/testbed"
	"github.com/redrive-nats/redrive/worker"
)

func TestRunLeavesNoGoroutineOrSubscriptionBehind(t *testing.T) {
	t.Parallel()
	bed, smtp := testbed.New(t), testbed.NewMailServer(t, testbed.SMTP{})
	erp, crm := testbed.NewReceiver(t, testbed.Reject(503, "A1", "B1")), testbed.NewReceiver(t, testbed.Status(200))
	file := testbed.OrdersTo(erp.Keys("rate: 100/s", "breaker: {after: 50}"), orderByQueue, "retry: {schedule: [10ms, 1h]}",
		"redrive: {every: 1s}", "notify: [{events: retry, to: ops, throttle: 1/1h}]")
	file = testbed.AlsoTo(file, "crm", crm.Keys(strings.Replace(correlateByOrderID, ".body.id", ".raw", 1)))
	file = testbed.WithReceiver(testbed.WithReceiver(file, "ops", "email: {to: ops@example.com}"), "stuck", "handler: true, timeout: 5m")
	cfg := bed.Load(file + "  leads: {subjects: leads.new, to: stuck}\n")
	var started testbed.Record[string]
	stuck := worker.WithHandler("stuck", func(ctx context.Context, m *worker.Message) error {
		started.Add(m.ID)
		<-ctx.Done()
		return ctx.Err()
	})

	// The first request gives a connection a subscription that it keeps.
	nc := bed.Connect(worker.ConnectOptions()...)
	_, err := nc.Request("$JS.API.INFO", nil, testbed.Patience)
	testbed.Must(t, err)
	subscriptions := nc.NumSubscriptions()

	// Goroutines inherit the label, which tells them from those of parallel tests.
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var results testbed.Record[error]
	pprof.Do(ctx, pprof.Labels("owner", t.Name()), func(ctx context.Context) {
		w, err := worker.New(nc, cfg, stuck, smtp.Option(), worker.WithShutdownTimeout(200*time.Millisecond))
		testbed.Must(t, err)
		go func() { results.Add(w.Run(ctx)) }()
		testbed.Eventually(t, w.Ready)
	})
	publishQueued(bed, "A1", "A2", "B1", "C1")
	bed.Publish("leads.new", "lead")
	bed.AwaitEvents("retry", 4)
	bed.AwaitEvents("waiting", 3)
	smtp.Await(1)
	started.Await(t, 1)
	if len(labelledGoroutines(t)) == 0 {
		t.Fatal("no goroutine of the running worker has the label")
	}

	stop()
	testbed.Must(t, results.Await(t, 1)[0])
	testbed.Equal(t, "subscriptions", nc.NumSubscriptions(), subscriptions)
	testbed.Eventually(t, func() error {
		if stacks := labelledGoroutines(t); len(stacks) > 0 {
			return errors.New("still running:\n" + strings.Join(stacks, "\n\n"))
		}
		return nil
	})
}

func labelledGoroutines(t *testing.T) []string {
	t.Helper()
	var profile strings.Builder
	testbed.Must(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))
	return slices.DeleteFunc(strings.Split(profile.String(), "\n\n"), func(stack string) bool {
		return !strings.Contains(stack, fmt.Sprintf(`"owner":%q`, t.Name()))
	})
}
