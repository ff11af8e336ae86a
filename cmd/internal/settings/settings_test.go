package settings_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/cmd/internal/settings"
	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// setEnv empties every variable that the package reads, and sets NAME=value pairs.
func setEnv(t *testing.T, pairs ...string) {
	t.Helper()
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if prefix, _, _ := strings.Cut(name, "_"); prefix == "NATS" || prefix == "REDRIVE" || prefix == "OTEL" {
			t.Setenv(name, "")
		}
	}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

func load(t *testing.T, pairs ...string) settings.Settings {
	t.Helper()
	setEnv(t, pairs...)
	s, err := settings.Load()
	testbed.Must(t, err)
	return s
}

func TestDefaults(t *testing.T) {
	// Variables without the prefix belong to other programs.
	s := load(t, "REDRIVE_HTTP_ADDR=", "NAMESPACE=other", "LOG_LEVEL=other", "HTTP_ADDR=other")
	testbed.Equal(t, "settings", s, settings.Settings{
		NATS:            settings.NATS{EmbeddedAddr: "127.0.0.1:4222", Namespace: "redrive"},
		HTTP:            settings.HTTP{Addr: "127.0.0.1:8484"},
		Log:             settings.Log{Level: zerolog.InfoLevel},
		DataDir:         "./data",
		ShutdownTimeout: 25 * time.Second,
	})
}

func TestValuesAsEnvFilesLeaveThem(t *testing.T) {
	s := load(t, "NATS_URL= a:4222, tls://b \r", "NATS_USER=app\r", "NATS_PASSWORD= two words \r",
		"REDRIVE_JS_DOMAIN=hub", "REDRIVE_INBOX_PREFIX=_IN.app", "REDRIVE_NAMESPACE=shop\r",
		"REDRIVE_STREAM_REPLICAS=3 ", "REDRIVE_EMBEDDED_ADDR=OFF", "REDRIVE_DATA_DIR=/srv/data", "REDRIVE_EMBEDDED_SYNC=2s",
		"REDRIVE_HTTP_ADDR=:9000", "REDRIVE_HTTP_TOKEN=t\n", "REDRIVE_PUBLIC_URL=HTTPS://example.com/redrive/",
		"REDRIVE_SMTP_URL=smtps://mail", "REDRIVE_SMTP_FROM=a@example.com",
		"REDRIVE_LOG_LEVEL=WARN", "REDRIVE_LOG_FORMAT=Console", "REDRIVE_SHUTDOWN_TIMEOUT=1m\r")
	testbed.Equal(t, "settings", s, settings.Settings{
		NATS: settings.NATS{
			URL: "a:4222, tls://b", EmbeddedAddr: "off", User: "app", Password: " two words ",
			Domain: "hub", InboxPrefix: "_IN.app", Namespace: "shop",
		},
		HTTP:           settings.HTTP{Addr: ":9000", Fixed: true, Token: "t"},
		Log:            settings.Log{Level: zerolog.WarnLevel, Format: "console"},
		StreamReplicas: 3, DataDir: "/srv/data", Sync: 2 * time.Second,
		PublicURL: "https://example.com/redrive", SMTPURL: "smtps://mail", SMTPFrom: "a@example.com",
		ShutdownTimeout: time.Minute,
	})
	testbed.Equal(t, "servers", s.Servers(), "nats://a:4222,tls://b")
}

func TestEveryProblemHasItsLine(t *testing.T) {
	wrong := []string{
		"NATS_URL=http://a", "NATS_PASSWORD=p", "NATS_CREDS=/nowhere/user.creds", "REDRIVE_JS_DOMAIN=a.b",
		"REDRIVE_INBOX_PREFIX=in.>", "REDRIVE_NAMESPACE=a b", "REDRIVE_STREAM_REPLICAS=6", "REDRIVE_EMBEDDED_ADDR=4222",
		"REDRIVE_EMBEDDED_SYNC=never", "REDRIVE_HTTP_ADDR=:70000", "REDRIVE_PUBLIC_URL=example.com",
		"REDRIVE_LOG_LEVEL=loud", "REDRIVE_LOG_FORMAT=xml", "REDRIVE_SHUTDOWN_TIMEOUT=25",
	}
	setEnv(t, wrong...)
	_, err := settings.Load()
	for _, pair := range wrong {
		name, _, _ := strings.Cut(pair, "=")
		testbed.Contains(t, "error", "\n"+fmt.Sprint(err), "\n"+name+": ")
	}
	testbed.Equal(t, "lines", strings.Count(fmt.Sprint(err), "\n")+1, len(wrong))
}

func TestContradictions(t *testing.T) {
	file := testbed.WriteFile(t, "file", "")
	for want, pairs := range map[string][]string{
		"the embedded server is off":         {"REDRIVE_EMBEDDED_ADDR=off"},
		"not set, but NATS_CREDS is":         {"NATS_CREDS=" + file},
		"the embedded server keeps one copy": {"REDRIVE_STREAM_REPLICAS=3"},
		"NATS_CREDS, NATS_TOKEN: ":           {"NATS_URL=a", "NATS_CREDS=" + file, "NATS_TOKEN=t"},
		"a client certificate needs both":    {"NATS_URL=a", "NATS_CERT=" + file},
	} {
		setEnv(t, pairs...)
		_, err := settings.Load()
		testbed.Contains(t, "error", fmt.Sprint(err), want)
	}
}

func TestAWrongSecretIsNotQuoted(t *testing.T) {
	for _, pair := range []string{
		"NATS_URL=nats://app:hunter2%@a", "NATS_URL=nats://app:hunter2/x@a", "NATS_URL=nats://app:1/hunter2@a",
		"NATS_URL=nats://app:1#hunter2@a", "NATS_URL=nats://app:hunter2,x@a", "NATS_URL=nats://hunter2,x@a",
		"NATS_URL=amqp://app:hunter2@a", "NATS_NKEY=hunter2", "NATS_CREDS=hunter2", "REDRIVE_PUBLIC_URL=https://app:hunter2@a",
	} {
		setEnv(t, pair)
		if _, err := settings.Load(); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", pair, err)
		}
	}
}

func TestSecretsPrintRedacted(t *testing.T) {
	s := load(t, "NATS_URL=nats://app:hunter2@a,tls://hunter2@b", "NATS_USER=hunter2",
		"REDRIVE_HTTP_TOKEN=hunter2", "REDRIVE_SMTP_URL=smtp://app:hunter2@mail")
	if text := fmt.Sprintf("%v %+v %#v %s", s, s, s, s.Servers()); strings.Contains(text, "hunter2") {
		t.Error(text)
	}
}

func TestOperatorsNeedOnlyTheNATSSettings(t *testing.T) {
	setEnv(t, "REDRIVE_LOG_LEVEL=loud", "REDRIVE_EMBEDDED_ADDR=0.0.0.0:5222")
	n, err := settings.LoadNATS()
	testbed.Must(t, err)
	testbed.Equal(t, "servers", n.Servers(), "nats://127.0.0.1:5222")
}

func TestTracingIsOnOnlyWhenAskedFor(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://collector:4318"
	for _, c := range []struct {
		env         []string
		on, refused bool
	}{
		{env: nil},
		{env: []string{"OTEL_SERVICE_NAME=shop"}},
		{env: []string{endpoint}, on: true},
		{env: []string{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://collector/traces"}, on: true},
		{env: []string{"OTEL_TRACES_EXPORTER=console, OTLP"}, on: true},
		{env: []string{endpoint, "OTEL_TRACES_EXPORTER=none"}},
		{env: []string{endpoint, "OTEL_SDK_DISABLED=TRUE"}},
		{env: []string{endpoint, "OTEL_TRACES_EXPORTER=zipkin"}, refused: true},
		{env: []string{endpoint, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc"}, refused: true},
		{env: []string{endpoint, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf"}, on: true},
	} {
		setEnv(t, c.env...)
		if on, err := settings.Tracing(); on != c.on || (err != nil) != c.refused {
			t.Errorf("%v gives %v, %v", c.env, on, err)
		}
	}
}
