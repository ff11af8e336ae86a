package worker

import (
	"cmp"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel/trace"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker/internal/receivers"
	"github.com/redrive-nats/redrive/worker/internal/replica"
)

// Option sets something for New, Preview or Resources.
type Option struct {
	apply func(*replica.Settings)
}

func defaults() replica.Settings {
	return replica.Settings{
		Namespace: flows.DefaultNamespace, ShutdownTimeout: 25 * time.Second,
		Log: zerolog.Nop(), Handlers: map[string]Handler{},
	}
}

// WithHandler gives the code of the receiver that has this name and `handler: true`.
func WithHandler(name string, h Handler) Option {
	return Option{func(s *replica.Settings) { s.Handlers[name] = h }}
}

// WithLogger sets the log. By default nothing is logged.
func WithLogger(log zerolog.Logger) Option {
	return Option{func(s *replica.Settings) { s.Log = log }}
}

// WithNamespace replaces the word "redrive" in every subject, stream and bucket,
// so that installations can share an account. Empty keeps it.
func WithNamespace(namespace string) Option {
	return Option{func(s *replica.Settings) { s.Namespace = cmp.Or(namespace, flows.DefaultNamespace) }}
}

// WithDomain uses a JetStream domain. Empty is the connected server's own.
func WithDomain(domain string) Option {
	return Option{func(s *replica.Settings) { s.Domain = domain }}
}

// WithStreamReplicas sets the copies of each stream and bucket that the worker
// creates. Zero, the default, is 3 in a cluster and otherwise 1.
func WithStreamReplicas(n int) Option {
	return Option{func(s *replica.Settings) { s.StreamReplicas = n }}
}

// WithShutdownTimeout sets how long a stop waits for running attempts, 25s by
// default. Those that it then cuts short are not counted, and are made again.
func WithShutdownTimeout(d time.Duration) Option {
	return Option{func(s *replica.Settings) { s.ShutdownTimeout = d }}
}

// WithPublicURL sets the base of acknowledgment URLs and of links in
// notifications. Without it there are neither.
func WithPublicURL(url string) Option {
	return Option{func(s *replica.Settings) { s.PublicURL = strings.TrimRight(url, "/") }}
}

// WithSMTP sets the mail server, as smtp://user:password@host:587 or smtps://...,
// and the sender's address. Email receivers need it.
func WithSMTP(url, from string) Option {
	return Option{func(s *replica.Settings) { s.SMTP = receivers.SMTP{URL: flows.Secret(url), From: from} }}
}

// CheckSMTP reports, offline, what is malformed in the arguments of WithSMTP.
// An empty one passes. The error does not quote the URL.
func CheckSMTP(url, from string) error {
	return receivers.SMTP{URL: flows.Secret(url), From: from}.Check()
}

// WithMetrics registers the worker's Prometheus metrics. By default none are.
func WithMetrics(r prometheus.Registerer) Option {
	return Option{func(s *replica.Settings) { s.Registry = r }}
}

// WithTracing records a span per attempt, which continues the message's
// traceparent. Without it tracing costs nothing.
func WithTracing(p trace.TracerProvider) Option {
	return Option{func(s *replica.Settings) { s.Tracing = p }}
}

// WithVersion sets the version that status and the monitor show for this replica.
func WithVersion(version string) Option {
	return Option{func(s *replica.Settings) { s.Version = version }}
}
