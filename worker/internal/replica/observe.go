package replica

import (
	"context"
	"errors"
	"time"

	"github.com/redrive-nats/redrive/worker/admin"
	"github.com/redrive-nats/redrive/worker/internal/broker"
)

// reportEvery is how much of the monitor's counts a crash can lose.
const reportEvery = 2 * time.Second

// observe shows the replica's figures to the outside.
func (r *Replica) observe() error {
	r.jobs = append(r.jobs, func(ctx context.Context) {
		for broker.Sleep(ctx, reportEvery) {
			r.reportActivity(ctx)
		}
	})
	if r.Registry == nil {
		return nil
	}
	a, err := admin.New(r.client.NC, admin.Options{Namespace: r.Namespace, Domain: r.Domain})
	if err != nil {
		return err
	}
	return errors.Join(r.metrics.Register(r.Registry), r.Registry.Register(newGauges(a)))
}

// writeActivity makes the last report, once all jobs and attempts have ended.
func (r *Replica) writeActivity() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	r.reportActivity(ctx)
}

func (r *Replica) reportActivity(ctx context.Context) {
	// Any other error is a lost connection, which is logged elsewhere.
	if err := r.metrics.Report(ctx, r.state, r.peers.Self.ID, r.Config); broker.IsRefusal(err) {
		r.shared.Log.Warn().Err(err).Msg("the server refuses the monitor's counts")
	}
}
