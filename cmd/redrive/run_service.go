package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/cmd/internal/embedded"
	"github.com/redrive-nats/redrive/cmd/internal/monitor"
	"github.com/redrive-nats/redrive/cmd/internal/settings"
	"github.com/redrive-nats/redrive/cmd/internal/web"
	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker"
	"github.com/redrive-nats/redrive/worker/admin"
)

// natsPatience is how long a starting worker waits for a server to answer.
// Once connected, it reconnects without limit.
const natsPatience = 30 * time.Second

// service is a worker with what run and demo put around it.
type service struct {
	// settings names the embedded server's actual address.
	settings settings.Settings
	log      zerolog.Logger
	web      *web.Server // nil if off
	nc       *nats.Conn
	worker   *worker.Worker
	closers  []func()
}

// serve sets a service up, calls run, which runs its worker, and takes it down.
func serve(ctx context.Context, s settings.Settings, cfg *flows.Config, log zerolog.Logger, run func(context.Context, *service) error) error {
	svc := &service{settings: s, log: log}
	defer svc.close()
	if err := svc.start(ctx, cfg); err != nil {
		if errors.Is(err, context.Canceled) {
			return nil // asked to stop while waiting for NATS
		}
		return err
	}
	return run(ctx, svc)
}

// start listens first, so that probes are answered while NATS is awaited.
func (s *service) start(ctx context.Context, cfg *flows.Config) error {
	if err := s.listen(); err != nil {
		return err
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	tracing, err := s.trace(ctx)
	if err != nil {
		return err
	}
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	options := append(workerOptions(s.settings), worker.WithLogger(s.log), worker.WithMetrics(metrics))
	if s.worker, err = worker.New(s.nc, cfg, append(options, tracing...)...); err != nil {
		return err
	}
	return s.mount(metrics)
}

func (s *service) mount(metrics prometheus.Gatherer) error {
	if s.web == nil {
		return nil
	}
	a, err := admin.New(s.nc, admin.Options{Namespace: s.settings.Namespace, Domain: s.settings.Domain})
	if err != nil {
		return err
	}
	m := monitor.New(a, monitor.Options{
		Token: s.settings.HTTP.Token, Addr: s.web.Addr(), Namespace: s.settings.Namespace, Version: buildVersion(), Log: s.log,
	})
	s.onClose(m.Close)
	s.web.Mount(web.Routes{Ready: s.worker.Ready, Metrics: metrics, Acknowledgments: s.worker.Acknowledgments(), Monitor: m})
	return nil
}

func workerOptions(s settings.Settings) []worker.Option {
	return []worker.Option{
		worker.WithVersion(buildVersion()),
		worker.WithNamespace(s.Namespace),
		worker.WithDomain(s.Domain),
		worker.WithStreamReplicas(s.StreamReplicas),
		worker.WithShutdownTimeout(s.ShutdownTimeout),
		worker.WithPublicURL(s.PublicURL),
		worker.WithSMTP(s.SMTPURL.Reveal(), s.SMTPFrom),
	}
}

func (s *service) listen() (err error) {
	if s.settings.HTTP.Addr == settings.Off {
		return nil
	}
	if s.web, err = web.Listen(s.settings.HTTP, s.log); err != nil {
		return err
	}
	s.onClose(s.web.Close)
	s.log.Info().Str("url", s.web.URL()).Msg("serving health, metrics and the monitor")
	return nil
}

func (s *service) connect(ctx context.Context) (err error) {
	if s.settings.Embedded() {
		server, err := embedded.Start(s.settings, s.log)
		if err != nil {
			return err
		}
		s.onClose(server.Close)
		s.settings.EmbeddedAddr = server.Addr()
		s.log.Info().Str("url", s.settings.Servers()).Str("data", s.settings.DataDir).Msg("NATS_URL is not set; started the embedded NATS server")
	}
	options := append(worker.ConnectOptions(), connectionLog(s.log)...)
	if s.nc, err = s.settings.Await(ctx, natsPatience, s.log, options...); err != nil {
		return err
	}
	s.onClose(s.nc.Close)
	s.log.Info().Str("server", s.nc.ConnectedAddr()).Msg("connected to NATS")
	return nil
}

// connectionLog names servers by address: their URLs can hold credentials.
func connectionLog(log zerolog.Logger) []nats.Option {
	log = log.Sample(&zerolog.BurstSampler{Burst: 10, Period: 10 * time.Second})
	return []nats.Option{
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { log.Warn().Err(err).Msg("lost the connection to NATS") }),
		nats.ReconnectHandler(func(nc *nats.Conn) { log.Info().Str("server", nc.ConnectedAddr()).Msg("reconnected to NATS") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Error().Err(err).Msg("NATS reports an error") }),
	}
}

func (s *service) trace(ctx context.Context) ([]worker.Option, error) {
	wanted, unsupported := settings.Tracing()
	if unsupported != nil {
		s.log.Warn().Err(unsupported).Msg("tracing stays off")
	}
	if !wanted {
		return nil, nil
	}
	provider, err := startTracing(ctx, s.log)
	if err != nil {
		return nil, err
	}
	s.onClose(func() { stopTracing(provider) })
	return []worker.Option{worker.WithTracing(provider)}, nil
}

func (s *service) onClose(closer func()) { s.closers = append(s.closers, closer) }

func (s *service) close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}
