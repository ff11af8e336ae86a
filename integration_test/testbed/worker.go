package testbed

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker"
)

// Worker runs in the test's process, through the public Go API, on a connection
// of its own. It costs far less than a Process, so prefer it unless the test
// needs signals, settings or HTTP.
type Worker struct {
	*worker.Worker
	Log Log

	t      testing.TB
	nc     *nats.Conn
	cancel context.CancelFunc
	ended  chan struct{}
	err    error
}

// Run starts a worker on a flow file with this text, and returns once it is ready.
func (b *Bed) Run(flowFile string, opts ...worker.Option) *Worker {
	b.t.Helper()
	w := b.Go(b.Load(flowFile), opts...)
	w.AwaitReady()
	return w
}

// Load reads the text of a flow file.
func (b *Bed) Load(flowFile string) *flows.Config {
	b.t.Helper()
	cfg, err := flows.LoadIn(WriteFile(b.t, "flows.yaml", flowFile), b.Namespace)
	Must(b.t, err)
	return cfg
}

// Go starts a worker without waiting for it.
func (b *Bed) Go(cfg *flows.Config, opts ...worker.Option) *Worker {
	b.t.Helper()
	w := &Worker{t: b.t, nc: b.Connect(worker.ConnectOptions()...), ended: make(chan struct{})}
	defaults := []worker.Option{worker.WithNamespace(b.Namespace), worker.WithLogger(zerolog.New(&w.Log).Level(zerolog.InfoLevel).With().Timestamp().Logger())}
	var err error
	w.Worker, err = worker.New(w.nc, cfg, append(defaults, opts...)...)
	Must(b.t, err)
	var ctx context.Context
	ctx, w.cancel = context.WithCancel(context.Background())
	go func() {
		w.err = w.Run(ctx)
		close(w.ended)
	}()
	b.t.Cleanup(func() {
		defer w.Log.ShowOnFailure(b.t, "a worker")
		w.cancel()
		_ = w.Wait() // Tests that care about the result ask for it.
	})
	return w
}

// AwaitReady returns once the worker consumes.
func (w *Worker) AwaitReady() {
	w.t.Helper()
	Eventually(w.t, func() error {
		select {
		case <-w.ended:
			w.t.Fatalf("Run returned %v", w.err)
		default:
		}
		return w.Ready()
	})
}

// Stop ends the worker in order, requires that Run returns nil, and closes its
// connection.
func (w *Worker) Stop() {
	w.t.Helper()
	w.cancel()
	Must(w.t, w.Wait())
	w.nc.Close()
}

// Wait returns what Run returned.
func (w *Worker) Wait() error {
	w.t.Helper()
	select {
	case <-w.ended:
	case <-time.After(Patience):
		w.t.Fatalf("Run has not returned after %v", Patience)
	}
	return w.err
}

// Option points a worker at the mail server.
func (m *MailServer) Option() worker.Option { return worker.WithSMTP(m.URL, MailFrom) }
