package replica

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/worker/internal/engine"
)

// settleGrace is for writing down the attempts that a stop cut short.
const settleGrace = 3 * time.Second

// stages ends the contexts of engine.Shared.
type stages struct {
	pulling, sending, settling context.CancelFunc
}

func newStages(s *engine.Shared) (end stages) {
	s.Settling, end.settling = context.WithCancel(context.Background())
	s.Sending, end.sending = context.WithCancel(s.Settling)
	s.Pulling, end.pulling = context.WithCancel(s.Sending)
	return end
}

// Run starts the replica, and stops it in order when ctx ends.
func (r *Replica) Run(ctx context.Context) error {
	defer r.close()
	closed := r.client.NC.StatusChanged(nats.CLOSED)
	defer r.client.NC.RemoveStatusListener(closed)
	if err := r.start(ctx); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		r.setPhase(err)
		return err
	}

	// The keeper and the beat outlast the work.
	keeping, stopKeeping := context.WithCancel(context.WithoutCancel(ctx))
	var kept sync.WaitGroup
	kept.Go(func() { r.peers.Run(keeping) })
	kept.Go(func() { r.keeper.Run(keeping) })
	work := r.launch()
	r.phase.Store(nil)
	r.Log.Info().Int("flows", len(r.flows)).Str("replica", r.peers.Self.ID).Msg("ready")

	var err error
	select {
	case <-ctx.Done():
	case <-closed:
		err = nats.ErrConnectionClosed
		r.stages.settling()
	}
	r.stop(work)
	stopKeeping()
	kept.Wait()
	if err == nil && (!r.client.NC.IsConnected() || r.client.NC.FlushTimeout(settleGrace) != nil) {
		r.Log.Warn().Msg("stopped without NATS; what was under way comes back after the ack wait")
	}
	return err
}

func (r *Replica) launch() *sync.WaitGroup {
	var work sync.WaitGroup
	stations := map[string]*engine.Station{}
	for _, f := range r.flows {
		for _, s := range f.stations {
			stations[s.Pair()] = s
			work.Go(s.Run)
		}
	}
	work.Go(func() { r.shared.Patrol(r.shared.Pulling, stations) })
	for _, job := range append(r.jobs, r.heal, r.sweep) {
		work.Go(func() { job(r.shared.Pulling) })
	}
	return &work
}

func (r *Replica) stop(work *sync.WaitGroup) {
	r.setPhase(errors.New("stopping"))
	r.Log.Info().Msg("stopping; running attempts finish first")
	r.stages.pulling()
	r.peers.Resign()
	defer time.AfterFunc(r.ShutdownTimeout, r.stages.sending).Stop()
	defer time.AfterFunc(r.ShutdownTimeout+settleGrace, r.stages.settling).Stop()
	work.Wait()
	r.writeActivity()
	r.setPhase(errors.New("stopped"))
}

func (r *Replica) close() {
	r.stages.settling()
	for _, f := range r.flows {
		for _, s := range f.stations {
			if s.Sender != nil {
				s.Sender.Close()
			}
		}
	}
	r.client.JS.CleanupPublisher()
}
