// Package replica puts a worker together from its parts, and runs and stops it.
package replica

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel/trace"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/acks"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/engine"
	"github.com/redrive-nats/redrive/worker/internal/layout"
	"github.com/redrive-nats/redrive/worker/internal/metrics"
	"github.com/redrive-nats/redrive/worker/internal/peers"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/receivers"
	"github.com/redrive-nats/redrive/worker/internal/receivers/redact"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// Settings is a prepared configuration and the worker's options.
type Settings struct {
	Config          *flows.Config
	Handlers        map[string]receivers.Handler
	Namespace       string
	Domain          string
	StreamReplicas  int
	ShutdownTimeout time.Duration
	PublicURL       string
	SMTP            receivers.SMTP
	Version         string
	Log             zerolog.Logger
	Registry        prometheus.Registerer
	Tracing         trace.TracerProvider
}

// Replica is one worker.
type Replica struct {
	Settings
	Acks *acks.Desk

	client      *broker.Client
	names       layout.Names
	state       *state.State
	provisioner *layout.Provisioner
	metrics     *metrics.Metrics
	keeper      *pull.Keeper
	peers       *peers.Peers
	shared      *engine.Shared
	stages      stages
	stores      sync.Map

	flows    []*flow
	limiters map[string]*engine.Limiter
	// sources are bound, and then jobs started, before the replica is ready.
	sources []*pull.Source
	jobs    []func(context.Context)
	// troubles lists what can make a running replica unready.
	troubles []func() error

	// phase is nil while it runs, and otherwise says why it does not.
	phase atomic.Pointer[error]
	// amiss asks for a healing pass.
	amiss chan struct{}
	// unregistered means that the catalog has lost this replica's flows.
	unregistered bool
}

// New builds a replica without a call to NATS.
func New(nc *nats.Conn, s Settings) (*Replica, error) {
	client, err := broker.New(nc, s.Domain)
	if err != nil {
		return nil, err
	}
	r := &Replica{
		Settings: s, client: client, names: layout.For(s.Namespace), metrics: metrics.New(),
		provisioner: &layout.Provisioner{JS: client.JS, Replicas: s.StreamReplicas},
		limiters:    map[string]*engine.Limiter{}, amiss: make(chan struct{}, 1),
	}
	r.setPhase(errors.New("not started"))
	r.state = &state.State{Client: client, Names: r.names}
	log := sampled(s.Log)
	r.keeper = pull.NewKeeper(client, r.sourceFailed(sampled(s.Log)))
	r.peers = &peers.Peers{State: r.state, Self: self(s.Version), Report: r.report, Apply: r.apply}
	r.Acks = &acks.Desk{
		State: r.state, Store: r.store, Secrets: redact.Secrets{}.With(s.Config.Secrets()...),
		PublicURL: s.PublicURL, Metrics: r.metrics, Log: log,
	}
	r.shared = &engine.Shared{
		State: r.state, Keeper: r.keeper, Acks: r.Acks, Store: r.store, Switched: r.peers.Switched, PublicURL: s.PublicURL, Log: log,
	}
	r.troubles = []func() error{r.keeper.Trouble, r.shared.Trouble}
	r.stages = newStages(r.shared)
	if err := r.wire(); err != nil {
		return nil, err
	}
	return r, r.observe()
}

// sampled lets a burst of each level through, and then a few lines a second.
func sampled(log zerolog.Logger) zerolog.Logger {
	burst := func() zerolog.Sampler { return &zerolog.BurstSampler{Burst: 20, Period: 10 * time.Second} }
	return log.Sample(zerolog.LevelSampler{WarnSampler: burst(), ErrorSampler: burst()})
}

func self(version string) state.Replica {
	host, _ := os.Hostname() // only shown
	return state.Replica{
		ID: strings.ToLower(rand.Text()[:10]), Host: host, Version: version, Started: time.Now(), Dispatches: map[string]bool{},
	}
}

func (r *Replica) store(bucket string) *store.Store {
	s, ok := r.stores.Load(bucket)
	if !ok {
		s, _ = r.stores.LoadOrStore(bucket, store.Open(r.client.JS, store.Options{Bucket: bucket, Namespace: r.Namespace}))
	}
	return s.(*store.Store)
}

// Ready returns nil while the replica consumes.
func (r *Replica) Ready() error {
	if err := r.phase.Load(); err != nil {
		return *err
	}
	if !r.client.NC.IsConnected() {
		return pull.ErrDisconnected
	}
	for _, trouble := range r.troubles {
		if err := trouble(); err != nil {
			return err
		}
	}
	return nil
}

func (r *Replica) setPhase(why error) { r.phase.Store(&why) }

func (r *Replica) sourceFailed(log zerolog.Logger) func(error) {
	return func(err error) {
		if !errors.Is(err, pull.ErrDisconnected) {
			log.Warn().Err(err).Msg("cannot consume; trying again")
		}
		select {
		case r.amiss <- struct{}{}:
		default:
		}
	}
}

func (r *Replica) apply(sw state.Switches) {
	for _, f := range r.flows {
		for _, s := range f.stations {
			s.Apply(sw)
		}
	}
}

func (r *Replica) report(self *state.Replica) {
	if err := r.Ready(); err != nil {
		self.Trouble = err.Error()
	}
	self.Running = map[string]int{}
	for _, f := range r.flows {
		for _, s := range f.stations {
			self.Running[s.Pair()] = s.Running()
		}
	}
}
