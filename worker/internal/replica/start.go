package replica

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/redrive-nats/redrive/store/jsapi"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/layout"
	"github.com/redrive-nats/redrive/worker/internal/pull"
)

const (
	// A cluster that is still forming is silent, or refuses for want of peers.
	// Any other refusal gets only time enough for a race with other replicas.
	silencePatience = 2 * time.Minute
	refusalPatience = 5 * time.Second

	// A cluster has too few nodes for a stream, or a stream too few for a consumer, as yet.
	codeNoPeers       jetstream.ErrorCode = 10005
	codeNoStreamPeers jetstream.ErrorCode = 10023

	// parallel bounds the calls of a start that run at once.
	parallel = 16
)

// start makes the replica ready to launch. Each step can be repeated.
func (r *Replica) start(ctx context.Context) error {
	r.setPhase(errors.New("starting"))
	for _, step := range []func(context.Context) error{
		r.checkServer, r.createStreams, r.register, r.findLeftovers, r.findReplies, r.bindSources, r.peers.Join,
	} {
		if err := r.insist(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (r *Replica) insist(ctx context.Context, step func(context.Context) error) error {
	log, said := sampled(r.Log), ""
	// Each kind of failure has its own clock, so that silence does not use up a refusal's.
	first := map[time.Duration]time.Time{}
	for backoff, began := (broker.Backoff{}), time.Now(); ; {
		err := step(ctx)
		limit := patience(err)
		if first[limit].IsZero() {
			first[limit] = time.Now()
		}
		if err == nil || time.Since(first[limit]) >= limit || r.client.NC.IsClosed() {
			return err
		}
		r.setPhase(fmt.Errorf("starting: %w", err))
		if time.Since(began) > time.Second && err.Error() != said {
			said = err.Error()
			log.Warn().Err(err).Msg("cannot start yet; trying again")
		}
		if !backoff.Wait(ctx) {
			return err
		}
	}
}

func patience(err error) time.Duration {
	switch code := jsapi.Code(err); {
	case errors.As(err, new(layout.Unfit)):
		return 0
	case errors.Is(err, jetstream.ErrStreamNotFound), errors.Is(err, jetstream.ErrConsumerNotFound):
		return silencePatience // a cluster says so of what another replica is still creating
	case code != 0 && code != codeNoPeers && code != codeNoStreamPeers && broker.IsRefusal(err):
		return refusalPatience
	}
	return silencePatience
}

func (r *Replica) checkServer(ctx context.Context) error {
	if !r.client.NC.IsConnected() {
		return pull.ErrDisconnected
	}
	version := r.client.NC.ConnectedServerVersion()
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err == nil && (major < 2 || major == 2 && minor < 14) {
		return layout.Unfitf("the NATS server has the version %s, and Redrive needs 2.14 or later", version)
	}
	_, err := r.client.JS.AccountInfo(ctx)
	switch {
	case errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return fmt.Errorf("this NATS account has no JetStream: enable it for the account: %w", err)
	case errors.Is(err, jetstream.ErrJetStreamNotEnabled) && r.Domain != "":
		return fmt.Errorf("no JetStream answers in the domain %s: check its name: %w", r.Domain, err)
	case errors.Is(err, jetstream.ErrJetStreamNotEnabled):
		return fmt.Errorf("the NATS server has no JetStream: start it with -js: %w", err)
	case err != nil:
		// A forbidden publish is never answered, and reported apart.
		return errors.Join(fmt.Errorf("JetStream does not answer: %w", err), r.client.NC.LastError())
	}
	return nil
}

func (r *Replica) createStreams(ctx context.Context) error {
	streams := r.streams(r.names, r.client.JS)
	// The first finds out for the others whether there is a cluster.
	if _, err := r.provisioner.Ensure(ctx, streams[0]); err != nil {
		return err
	}
	// Existing streams first give up the subjects that have moved to another flow.
	_ = r.alignStreams(ctx)
	err := each(streams[1:], func(c jetstream.StreamConfig) error {
		_, err := r.provisioner.Ensure(ctx, c)
		return err
	})
	if err == nil {
		err = r.alignStreams(ctx)
	}
	if errors.Is(err, layout.ErrShrinkPostponed) {
		r.Log.Warn().Err(err).Msg("a flow keeps its old limit for now")
		r.jobs = append(r.jobs, r.shrinkLater)
		return nil
	}
	return err
}

// alignStreams applies the flow file to the flows' own streams, where they exist.
func (r *Replica) alignStreams(ctx context.Context) error {
	own := slices.DeleteFunc(slices.Clone(r.flows), func(f *flow) bool { return f.Stream != "" })
	postponed := make(chan error, len(own))
	err := each(own, func(f *flow) error {
		s, err := r.client.JS.Stream(ctx, f.catalog.Stream)
		if err != nil {
			return fmt.Errorf("look up the stream %s: %w", f.catalog.Stream, err)
		}
		if err = r.provisioner.Align(ctx, s, r.names.Flow(f.Flow)); errors.Is(err, layout.ErrShrinkPostponed) {
			postponed <- fmt.Errorf("flow %s: %w", f.Name, err)
			return nil
		}
		return err
	})
	if err == nil && len(postponed) > 0 {
		return <-postponed
	}
	return err
}

func (r *Replica) register(ctx context.Context) error {
	err := each(r.flows, func(f *flow) error {
		_, err := r.state.Register(ctx, f.catalog)
		return err
	})
	if err == nil {
		_, err = r.Acks.LoadKey(ctx)
	}
	return err
}

func (r *Replica) bindSources(ctx context.Context) error {
	return each(r.sources, func(s *pull.Source) error { return s.Bind(ctx) })
}

// each calls do for all items, some at once, and returns the first error.
func each[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(parallel)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}
