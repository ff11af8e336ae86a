// Package settings reads Redrive's environment variables and connects to NATS.
// A loader reports every problem at once, one on a line, and quotes no secret.
package settings

import (
	"net/url"
	"strings"
	"time"

	"github.com/kelseyhightower/envconfig"

	"github.com/redrive-nats/redrive/flows"
)

// defaultHTTPAddr is where health, metrics and the monitor are served.
const defaultHTTPAddr = "127.0.0.1:8484"

// maxStreamReplicas is JetStream's limit.
const maxStreamReplicas = 5

// Settings is everything that a worker takes from the environment.
type Settings struct {
	NATS
	HTTP HTTP
	Log  Log
	// StreamReplicas is zero to let the worker choose.
	StreamReplicas int
	// DataDir and Sync configure the embedded server. A Sync of zero is "always".
	DataDir string
	Sync    time.Duration
	// PublicURL has no final slash.
	PublicURL       string
	SMTPURL         flows.Secret
	SMTPFrom        string
	ShutdownTimeout time.Duration

	flows flowSource
}

// HTTP configures the listener for health, metrics and the monitor.
type HTTP struct {
	// Addr is host:port or Off.
	Addr string
	// Fixed means that the user chose Addr, so that no other port will do.
	Fixed bool
	// Token guards the monitor and its API.
	Token flows.Secret
}

type variables struct {
	StreamReplicas  text   `envconfig:"REDRIVE_STREAM_REPLICAS"`
	DataDir         text   `envconfig:"REDRIVE_DATA_DIR"`
	Sync            text   `envconfig:"REDRIVE_EMBEDDED_SYNC"`
	HTTPAddr        text   `envconfig:"REDRIVE_HTTP_ADDR"`
	HTTPToken       string `envconfig:"REDRIVE_HTTP_TOKEN"`
	PublicURL       text   `envconfig:"REDRIVE_PUBLIC_URL"`
	SMTPURL         string `envconfig:"REDRIVE_SMTP_URL"`
	SMTPFrom        text   `envconfig:"REDRIVE_SMTP_FROM"`
	LogLevel        text   `envconfig:"REDRIVE_LOG_LEVEL"`
	LogFormat       text   `envconfig:"REDRIVE_LOG_FORMAT"`
	ShutdownTimeout text   `envconfig:"REDRIVE_SHUTDOWN_TIMEOUT"`
}

// Load reads the settings of a worker. The result is usable even with an error,
// so that the caller can go on to find the problems of the flow file too.
func Load() (Settings, error) {
	var p problems
	s := p.settings()
	p.reachable(s.NATS)
	if s.Embedded() && s.EmbeddedAddr != Off {
		p.embedded(s)
	}
	return s, p.err()
}

// LoadOffline is Load for a command that uses neither the servers nor the
// credential files that the settings name.
func LoadOffline() (Settings, error) {
	var p problems
	s := p.settings()
	return s, p.err()
}

func (p *problems) settings() Settings {
	var v variables
	envconfig.MustProcess("", &v)
	return Settings{
		NATS:  p.nats(),
		flows: p.flowSource(),
		HTTP: HTTP{
			Addr:  p.address("REDRIVE_HTTP_ADDR", v.HTTPAddr, defaultHTTPAddr),
			Fixed: v.HTTPAddr != "",
			Token: secret(v.HTTPToken),
		},
		Log:             p.log(v.LogLevel, v.LogFormat),
		StreamReplicas:  p.number("REDRIVE_STREAM_REPLICAS", v.StreamReplicas, maxStreamReplicas),
		DataDir:         v.DataDir.or("./data"),
		Sync:            p.sync(v.Sync),
		PublicURL:       p.publicURL(v.PublicURL),
		SMTPURL:         secret(v.SMTPURL),
		SMTPFrom:        string(v.SMTPFrom),
		ShutdownTimeout: p.duration("REDRIVE_SHUTDOWN_TIMEOUT", v.ShutdownTimeout, 25*time.Second),
	}
}

// embedded refuses settings that only make sense for an outside server. They
// mean a forgotten NATS_URL, and a worker that would quietly wait on its own.
func (p *problems) embedded(s Settings) {
	if names := setOf(s.files()...); len(names) > 0 {
		p.addf("NATS_URL", "not set, but %s is, which the embedded server cannot use; set NATS_URL to your servers", names[0])
	}
	if s.StreamReplicas > 1 {
		p.addf("REDRIVE_STREAM_REPLICAS", "the embedded server keeps one copy, not %d; set NATS_URL to a cluster", s.StreamReplicas)
	}
}

func (p *problems) sync(value text) time.Duration {
	if value == "" || strings.EqualFold(string(value), "always") {
		return 0
	}
	d, err := flows.ParseDuration(string(value))
	if err != nil || d == 0 {
		p.addf("REDRIVE_EMBEDDED_SYNC", "%q is neither always nor a duration above zero, such as 500ms or 2m", value)
	}
	return d
}

// publicURL allows no credentials or query: the URL goes into mail and headers.
func (p *problems) publicURL(value text) string {
	if value == "" {
		return ""
	}
	u, err := url.Parse(string(value))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || strings.ContainsAny(string(value), "@?#") {
		p.addf("REDRIVE_PUBLIC_URL", "must be an http or https URL without user, query or fragment, such as https://redrive.example.com")
		return ""
	}
	return strings.TrimRight(u.String(), "/")
}
