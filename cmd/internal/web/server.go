// Package web is a worker's HTTP listener: health, metrics, acknowledgments and
// the monitor.
package web

import (
	"context"
	"errors"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/cmd/internal/settings"
)

// closeGrace is how long Close waits for running requests.
const closeGrace = 2 * time.Second

// Server answers from the moment that it listens, so that probes see a worker
// that is alive and not ready while it waits for NATS.
type Server struct {
	addr   net.Addr
	http   *http.Server
	routes atomic.Pointer[http.ServeMux]
}

// Listen starts serving. Until Mount, only /healthz succeeds.
func Listen(s settings.HTTP, log zerolog.Logger) (*Server, error) {
	listener, err := listen(s, log)
	if err != nil {
		return nil, fmt.Errorf("REDRIVE_HTTP_ADDR: %w; choose another address, or %s", err, settings.Off)
	}
	server := &Server{addr: listener.Addr()}
	server.routes.Store(startingRoutes())
	server.http = NewHTTPServer(http.HandlerFunc(server.route), log)
	go func() {
		if err := server.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error().Err(err).Msg("the HTTP listener failed")
		}
	}()
	return server, nil
}

// listen gives way to another replica on the same machine, unless the user chose the port.
func listen(s settings.HTTP, log zerolog.Logger) (net.Listener, error) {
	listener, err := net.Listen("tcp", s.Addr)
	if err == nil || s.Fixed {
		return listener, err
	}
	host, _, _ := net.SplitHostPort(s.Addr)
	if listener, err = net.Listen("tcp", net.JoinHostPort(host, "0")); err == nil {
		log.Info().Str("taken", s.Addr).Stringer("address", listener.Addr()).Msg("the HTTP port is taken; using a free one")
	}
	return listener, err
}

// NewHTTPServer returns a server on which no slow or silent client can hold a
// connection for long. A handler that needs more time extends its own deadline
// with http.ResponseController.
func NewHTTPServer(handler http.Handler, log zerolog.Logger) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          stdlog.New(log.With().Str("component", "http").Logger(), "", 0),
	}
}

func (s *Server) route(w http.ResponseWriter, r *http.Request) { s.routes.Load().ServeHTTP(w, r) }

// Addr is the address on which the server listens.
func (s *Server) Addr() net.Addr { return s.addr }

// URL reaches the server from this machine.
func (s *Server) URL() string { return "http://" + settings.Dialable(s.addr.String()) }

// Mount starts serving the worker.
func (s *Server) Mount(r Routes) { s.routes.Store(r.mux()) }

// Close lets running requests finish, briefly, and stops.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close() // cuts off the requests that are left
	}
}
