// Package worker runs Redrive inside a Go program: it pulls messages from NATS
// JetStream, hands them to receivers, retries what fails, and stores and
// escalates what keeps failing.
package worker

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/replica"
)

// Worker is one replica. Any number can run at once, all equal.
type Worker struct {
	replica *replica.Replica
	ran     atomic.Bool
}

// New checks the configuration and returns a worker. It sends nothing to NATS.
// Connect with ConnectOptions; the connection stays the caller's to close.
func New(nc *nats.Conn, cfg *flows.Config, opts ...Option) (*Worker, error) {
	if nc == nil {
		return nil, errors.New("worker.New needs a NATS connection")
	}
	settings, err := configure(cfg, opts)
	if err != nil {
		return nil, err
	}
	r, err := replica.New(nc, settings)
	if err != nil {
		return nil, err
	}
	return &Worker{replica: r}, nil
}

// Run creates what is missing in NATS and delivers until ctx ends. It then
// finishes the running attempts, within the shutdown timeout, and returns nil.
//
// It returns an error if it cannot start or if the connection is closed for
// good. Other trouble it outlasts, and reports through Ready. A worker runs once.
func (w *Worker) Run(ctx context.Context) error {
	if w.ran.Swap(true) {
		return errors.New("a worker runs once: make another with worker.New")
	}
	return w.replica.Run(ctx)
}

// Ready returns nil while the worker consumes, and otherwise says why it does not.
// A paused flow and a receiver's outage are no trouble of the worker's.
func (w *Worker) Ready() error { return w.replica.Ready() }

// Acknowledgments takes application acknowledgments by URL. Serve it at
// /acks/{token} under the address given to WithPublicURL.
func (w *Worker) Acknowledgments() http.Handler { return w.replica.Acks }

// ConnectOptions returns the options that a worker's connection should have. It
// reconnects without limit, notices a dead server within seconds, and has no
// reconnect buffer, from which acks and NAKs would arrive stale. Its dialer
// gathers small writes, unless the connection is given another.
func ConnectOptions() []nats.Option {
	return []nats.Option{
		nats.MaxReconnects(-1),
		nats.ReconnectWait(250 * time.Millisecond),
		nats.ReconnectBufSize(-1),
		nats.PingInterval(2 * time.Second),
		nats.MaxPingsOutstanding(3),
		func(o *nats.Options) error {
			if o.CustomDialer == nil {
				o.CustomDialer = broker.Dialer{Timeout: &o.Timeout}
			}
			return nil
		},
	}
}

func configure(cfg *flows.Config, opts []Option) (replica.Settings, error) {
	s := defaults()
	for _, opt := range opts {
		opt.apply(&s)
	}
	switch {
	case cfg == nil:
		return s, errors.New("there is no configuration: get one from flows.Load")
	case s.StreamReplicas < 0 || s.StreamReplicas > 5:
		return s, fmt.Errorf("%d stream replicas: use 1 to 5, or 0 for the default", s.StreamReplicas)
	case s.ShutdownTimeout < 0:
		return s, fmt.Errorf("the shutdown timeout %v is negative", s.ShutdownTimeout)
	}
	var err error
	s.Config, err = cfg.Prepare(s.Namespace)
	return s, err
}
