package web_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/cmd/internal/settings"
	"github.com/redrive-nats/redrive/cmd/internal/web"
	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func listen(t *testing.T, addr string, log zerolog.Logger) *web.Server {
	t.Helper()
	server, err := web.Listen(settings.HTTP{Addr: addr}, log)
	testbed.Must(t, err)
	t.Cleanup(server.Close)
	return server
}

func expect(t *testing.T, server *web.Server, method, path string, status int, text string) {
	t.Helper()
	got, body := testbed.Request(method, server.URL()+path, "")
	testbed.Equal(t, "status of "+path, got, status)
	testbed.Contains(t, "body of "+path, body, text)
}

func TestAliveButNotReadyWhileStarting(t *testing.T) {
	server := listen(t, "127.0.0.1:0", zerolog.Nop())
	expect(t, server, http.MethodGet, "/healthz", 200, "ok")
	expect(t, server, http.MethodGet, "/readyz", 503, "not connected to NATS")
	expect(t, server, http.MethodPost, "/acks/abc", 503, "not connected to NATS")
}

func TestRoutes(t *testing.T) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.NewCounter(prometheus.CounterOpts{Name: "redrive_things_total"}))
	routes := web.Routes{
		Ready:           func() error { return nil },
		Metrics:         registry,
		Acknowledgments: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "token ", r.PathValue("token")) }),
		Monitor:         http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "monitor") }),
	}
	server := listen(t, "127.0.0.1:0", zerolog.Nop())
	server.Mount(routes)
	expect(t, server, http.MethodGet, "/readyz", 200, "ok")
	expect(t, server, http.MethodGet, "/metrics", 200, "redrive_things_total 0")
	expect(t, server, http.MethodPost, "/acks/abc", 200, "token abc")
	expect(t, server, http.MethodGet, "/messages/key", 200, "monitor")

	routes.Ready = func() error { return errors.New("the consumer is gone") }
	server.Mount(routes)
	expect(t, server, http.MethodGet, "/readyz", 503, "the consumer is gone")
	expect(t, server, http.MethodGet, "/healthz", 200, "ok")
}

func TestOnlyTheDefaultPortGivesWay(t *testing.T) {
	taken := listen(t, "127.0.0.1:0", zerolog.Nop()).Addr().String()

	var log testbed.Log
	second := listen(t, taken, zerolog.New(&log))
	expect(t, second, http.MethodGet, "/healthz", 200, "ok")
	testbed.Contains(t, "log", log.String(), "using a free one", second.Addr().String())

	_, err := web.Listen(settings.HTTP{Addr: taken, Fixed: true}, zerolog.Nop())
	testbed.Contains(t, "error", fmt.Sprint(err), "REDRIVE_HTTP_ADDR", taken)
}
