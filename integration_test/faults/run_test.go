//go:build faults

package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/integration_test/testbed"
	"github.com/redrive-nats/redrive/worker"
)

const (
	// patience is how long anything may make no progress. It spans several
	// elections and ack waits on a busy machine.
	patience = 90 * time.Second
	// callTimeout is short because a call made during an election is never answered.
	callTimeout = 2 * time.Second
)

// run is one test's servers, workers, receiver and load.
type run struct {
	plan
	t      *testing.T
	dir    string
	random *rand.Rand
	ledger *Ledger
	js     jetstream.JetStream

	// ctx ends every process and all that is in background.
	ctx        context.Context
	background sync.WaitGroup

	servers, workers []*process
	proxies          []*testbed.Proxy

	began   time.Time
	strikes []strike
}

// start returns once all workers are ready. Nothing is published yet.
func start(t *testing.T, p plan) *run {
	testbed.Must(t, build())
	r := &run{plan: p.withFlags(t), t: t, dir: folder(t), random: rand.New(rand.NewPCG(*seedFlag, 0))}
	var routes []Route
	for _, f := range r.flows {
		routes = append(routes, f.routes()...)
	}
	r.ledger = NewLedger(routes, keys)
	r.bound()
	servers := r.startServers()
	quiet := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}) // broken connections are expected
	nc, err := nats.Connect(natsURL(servers), append(worker.ConnectOptions(), quiet)...)
	testbed.Must(t, err)
	t.Cleanup(nc.Close)
	r.js, err = jetstream.New(nc)
	testbed.Must(t, err)
	r.startWorkers(servers, r.startReceiver())
	return r
}

// bound ends the run before go test's timeout, which would leave processes behind.
func (r *run) bound() {
	deadline, ok := r.t.Deadline()
	if !ok {
		deadline = time.Now().Add(time.Hour + 4*r.duration)
	}
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithDeadline(context.Background(), deadline.Add(-5*time.Second))
	r.t.Cleanup(func() {
		cancel()
		r.background.Wait()
	})
}

func (r *run) note(format string, args ...any) {
	r.t.Helper()
	r.t.Log(time.Now().Format(Clock), fmt.Sprintf(format, args...))
}

func (r *run) call() (context.Context, context.CancelFunc) {
	return context.WithTimeout(r.ctx, callTimeout)
}

// sleep reports false if the run ended first.
func (r *run) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return r.ctx.Err() == nil
	case <-r.ctx.Done():
		return false
	}
}

// poll calls check until it returns nil, and gives its last error after patience.
func (r *run) poll(check func() error) error {
	for began := time.Now(); ; {
		err := check()
		if err == nil || time.Since(began) > patience {
			return err
		}
		if !r.sleep(200 * time.Millisecond) {
			r.t.Fatalf("out of time; raise -timeout. Last seen: %v", err)
		}
		for _, p := range slices.Concat(r.servers, r.workers) {
			p.requireAlive()
		}
	}
}

// await is poll for what the run cannot go on without.
func (r *run) await(what string, check func() error) {
	r.t.Helper()
	if err := r.poll(check); err != nil {
		r.t.Fatalf("waited %v until %s: %v", patience, what, err)
	}
}

func get(url string) (string, error) {
	status, body := testbed.Request(http.MethodGet, url, "")
	if status != http.StatusOK {
		return "", fmt.Errorf("%s: %d %s", url, status, body)
	}
	return body, nil
}
