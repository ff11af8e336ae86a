package metrics_test

import (
	"context"
	"testing"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/integration_test/testbed"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/layout"
	"github.com/redrive-nats/redrive/worker/internal/metrics"
	"github.com/redrive-nats/redrive/worker/internal/metrics/activity"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

func TestCountsReachNATSOnceAndOnlyIfThereAreAny(t *testing.T) {
	bed := testbed.New(t)
	client, err := broker.New(bed.NC, "")
	testbed.Must(t, err)
	s := &state.State{Client: client, Names: layout.For("redrive")}
	m, cfg := metrics.New(), &flows.Config{Flows: map[string]*flows.Flow{"orders": {To: []string{"erp"}}}}
	erp, mail := m.Meter("orders", "erp"), m.Meter("orders", "mail")
	report := func(ctx context.Context) error { return m.Report(ctx, s, "first", cfg) }

	erp.Completed(time.Now())
	erp.Attempted(flows.Transient, 0)
	mail.Completed(time.Now())
	if report(bed.Context()) == nil {
		t.Fatal("a report succeeded without a state stream")
	}
	bed.CreateStream(s.Names.Shared()[0])
	erp.Escalated()
	testbed.Must(t, report(bed.Context()))
	repeated := &activity.Report{Replica: "second", At: time.Now(), Flows: map[string]activity.Counts{"orders": {Completed: 10}}}
	testbed.Must(t, activity.Add(bed.Context(), s, repeated))
	testbed.Must(t, activity.Add(bed.Context(), s, repeated))

	var sum activity.Counts
	testbed.Must(t, activity.Hours(bed.Context(), s, func(h *activity.Hour) { sum = sum.Plus(h.Flows["orders"]) }))
	testbed.Equal(t, "counts", sum, activity.Counts{Completed: 11, Failed: 1, Escalated: 1})

	sent := bed.NC.Stats().OutMsgs
	testbed.Must(t, report(bed.Context()))
	testbed.Equal(t, "messages sent for an idle report", bed.NC.Stats().OutMsgs, sent)
}

func TestAMeterAllocatesNothing(t *testing.T) {
	meter, published := metrics.New().Meter("orders", "erp"), time.Now()
	testbed.Equal(t, "allocations", testing.AllocsPerRun(100, func() {
		meter.Attempted(flows.Delivered, time.Millisecond)
		meter.Completed(published)
	}), 0)
}
