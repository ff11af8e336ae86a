package web

import (
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Routes is what a worker serves. All but Monitor is open to whoever reaches
// the listener.
type Routes struct {
	// Ready answers /readyz: nil, or why the worker does not consume.
	Ready           func() error
	Metrics         prometheus.Gatherer
	Acknowledgments http.Handler
	// Monitor takes every other path, and guards itself. Nil serves none.
	Monitor http.Handler
}

func (r Routes) mux() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", ok)
	mux.HandleFunc("GET /readyz", r.readyz)
	// One collector that cannot reach NATS must not hide the other metrics.
	mux.Handle("GET /metrics", promhttp.HandlerFor(r.Metrics, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	mux.Handle("/acks/{token}", r.Acknowledgments)
	if r.Monitor != nil {
		mux.Handle("/", r.Monitor)
	}
	return mux
}

// startingRoutes answers 503 rather than 404, so that a receiver sends its
// acknowledgment again.
func startingRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", ok)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "not connected to NATS yet", http.StatusServiceUnavailable)
	})
	return mux
}

func (r Routes) readyz(w http.ResponseWriter, req *http.Request) {
	if err := r.Ready(); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	ok(w, req)
}

func ok(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }
