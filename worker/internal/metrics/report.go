package metrics

import (
	"context"
	"slices"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker/internal/metrics/activity"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// Report adds what the meters have counted since the last call to the activity
// of all replicas. If that is nothing it makes no call, and what it cannot write
// it keeps for the next. Calls must not overlap.
func (m *Metrics) Report(ctx context.Context, s *state.State, replica string, cfg *flows.Config) error {
	if err := m.send(ctx, s); err != nil {
		return err
	}
	if counted := m.take(cfg); len(counted) > 0 {
		m.unsent = &activity.Report{Replica: replica, At: time.Now().UTC(), Flows: counted}
	}
	return m.send(ctx, s)
}

func (m *Metrics) send(ctx context.Context, s *state.State) error {
	if m.unsent == nil {
		return nil
	}
	err := activity.Add(ctx, s, m.unsent)
	if err == nil {
		m.unsent = nil
	}
	return err
}

func (m *Metrics) take(cfg *flows.Config) map[string]activity.Counts {
	counted := map[string]activity.Counts{}
	for _, meter := range m.meters {
		c := activity.Counts{Completed: meter.completed.Swap(0), Failed: meter.failed.Swap(0), Escalated: meter.escalated.Swap(0)}
		if !slices.Contains(cfg.Flows[meter.flow].To, meter.receiver) {
			c.Completed = 0 // notifications, and messages that were only routed anew
		}
		if c != (activity.Counts{}) {
			counted[meter.flow] = counted[meter.flow].Plus(c)
		}
	}
	return counted
}
