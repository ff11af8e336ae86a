//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker"
)

// The benchmark starts copies of itself for all processes but redrive.
const (
	roleVariable = "BENCH_ROLE"
	planVariable = "BENCH_PLAN"
)

// gcHeadroom is an untouched block that makes the peers' collections rarer. They
// allocate much more than the redrive binary, which has one of 16 MiB.
const gcHeadroom = 24 << 20

// roles run until the process is ended, or return what stopped them.
var roles = map[string]func(*ledger) error{
	"server":    serveNATS,
	"receiver":  receive,
	"handler":   hostHandler,
	"watermill": runWatermill,
	"loop":      func(l *ledger) error { return postLoop(l.plan, manyPending) },
	"serial":    func(l *ledger) error { return postLoop(l.plan, 1) },
	"bare":      bareLoop,
	"sockets":   socketLoop,
	"escalator": func(l *ledger) error { return escalateLoop(l, func(body []byte) { l.arrive(0, body) }) },
	"caller": func(l *ledger) error {
		post := poster(l.plan)
		return escalateLoop(l, func(body []byte) { post(body) })
	},
}

func play(role string) error {
	var p plan
	if err := json.Unmarshal([]byte(os.Getenv(planVariable)), &p); err != nil {
		return err
	}
	if role != "server" {
		defer runtime.KeepAlive(make([]byte, gcHeadroom))
	}
	l := newLedger(p)
	if role == p.Consumer && p.selfContained() {
		go background(func() error { return receive(l) })
	}
	return roles[role](l)
}

// background is for a task whose end ends the process.
func background(task func() error) { log.Fatal(task()) }

// serveNATS is nats-server, on the configuration file in its argument.
func serveNATS(*ledger) error {
	opts, err := server.ProcessConfigFile(os.Args[1])
	if err != nil {
		return err
	}
	opts.NoSigs = true // they control the profile
	s, err := server.NewServer(opts)
	if err != nil {
		return err
	}
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
	return errors.New("the server shut down")
}

// hostHandler is a user's program on the Go API, with logs and metrics as in
// the binary. It answers a readiness probe as the binary does.
func hostHandler(l *ledger) error {
	cfg, err := flows.Load(l.file("flows.yaml"))
	if err != nil {
		return err
	}
	nc, err := nats.Connect(l.Servers, worker.ConnectOptions()...)
	if err != nil {
		return err
	}
	refused := errors.New("refused")
	w, err := worker.New(nc, cfg, worker.WithMetrics(prometheus.NewRegistry()),
		worker.WithLogger(zerolog.New(os.Stderr).Level(zerolog.InfoLevel)),
		worker.WithHandler("erp0", func(_ context.Context, m *worker.Message) error {
			if l.arrive(0, m.Data) != http.StatusOK {
				return refused
			}
			time.Sleep(l.Takes)
			return nil
		}))
	if err != nil {
		return err
	}
	go background(func() error { return serveReadiness(w.Ready) })
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	return w.Run(ctx)
}

func serveReadiness(ready func() error) error {
	return http.ListenAndServe(os.Getenv("REDRIVE_HTTP_ADDR"), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if err := ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}))
}
