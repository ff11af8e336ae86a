// Package monitor serves the web pages and the JSON API. Both stand on package
// admin, so they show the whole installation whichever replica serves them.
package monitor

import (
	"embed"
	"io/fs"
	"net"
	"net/http"
	"path"

	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker/admin"
)

//go:embed templates static openapi.yaml
var files embed.FS

// Options configures a Monitor.
type Options struct {
	// Token guards everything. Without one, only this machine is answered, and
	// only if Addr, the listener's address, is a loopback address.
	Token flows.Secret
	Addr  net.Addr
	// Namespace and Version are shown.
	Namespace, Version string
	// Log gets a line for each change that a person makes.
	Log zerolog.Logger
}

// Monitor is an http.Handler that guards itself. Its links are relative, so a
// proxy can serve it under any path.
type Monitor struct {
	options    Options
	admin      *admin.Admin
	lookout    *admin.Lookout
	operations *admin.Operations
	mux        *http.ServeMux

	sessions                    knownSessions
	tokenGuesses, cookieGuesses guessLimit
}

// New returns a monitor, which must be closed. It calls NATS only for a request.
func New(a *admin.Admin, o Options) *Monitor {
	m := &Monitor{options: o, admin: a, lookout: a.Lookout(), mux: http.NewServeMux()}
	m.operations = a.Operations(m.lookout.Changed)
	for pattern, serve := range m.pages() {
		m.handle(pattern, serve)
	}
	for _, e := range m.endpoints() {
		m.handle(e.pattern, e.handler())
	}
	m.handle("/", m.noRoute)
	return m
}

// Close stops the redrives and discards that were started here.
func (m *Monitor) Close() { m.operations.Close() }

// handler returns an error only if it has written nothing.
type handler func(http.ResponseWriter, *http.Request) error

func (m *Monitor) pages() map[string]handler {
	return map[string]handler{
		"GET /{$}":                   m.overviewPage,
		"GET /flows/{flow}":          m.flowPage,
		"POST /flows/{flow}/pause":   m.switchForm(true),
		"POST /flows/{flow}/resume":  m.switchForm(false),
		"GET /messages":              m.messagesPage,
		"GET /groups":                m.groupsPage,
		"GET /find":                  find,
		"GET /messages/{key}":        m.messagePage,
		"GET /messages/{key}/edit":   m.editPage,
		"POST /messages/{key}/edit":  m.editForm,
		"GET /redrive":               m.confirmPage(admin.ActionRedrive),
		"POST /redrive":              m.startForm(admin.ActionRedrive),
		"GET /discard":               m.confirmPage(admin.ActionDiscard),
		"POST /discard":              m.startForm(admin.ActionDiscard),
		"GET /operations/{id}":       m.operationPage,
		"POST /operations/{id}/stop": m.stopForm,
		"GET /sign-in":               home,
		"POST /sign-out":             m.signOut,
		"GET /static/{file}":         static,
	}
}

func (m *Monitor) handle(pattern string, serve handler) {
	m.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if err := serve(w, r); err != nil {
			m.fail(w, r, err)
		}
	})
}

// noRoute stands in for the mux's own 404 and 405, which are neither pages nor JSON.
func (m *Monitor) noRoute(w http.ResponseWriter, r *http.Request) error {
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut} {
		if _, pattern := m.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
			w.Header().Add("Allow", method)
		}
	}
	if allowed := w.Header().Get("Allow"); allowed != "" {
		return refuse(http.StatusMethodNotAllowed, "this address takes %s, not %.20s", allowed, r.Method)
	}
	return refuse(http.StatusNotFound, "there is nothing at %.200q", r.URL.Path)
}

func static(w http.ResponseWriter, r *http.Request) error {
	name := "static/" + path.Base(r.PathValue("file"))
	if _, err := fs.Stat(files, name); err != nil {
		return refuse(http.StatusNotFound, "there is no such file")
	}
	// Pages ask for these with a digest of their content.
	w.Header().Set("Cache-Control", "private, max-age=86400")
	http.ServeFileFS(w, r, files, name)
	return nil
}
