package monitor

import (
	"net"
	"net/http"
	"net/url"
	"strings"
)

// The sign-in page has its style inline, because it can fetch nothing.
var contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self' 'sha256-" + digest(style) + "'; " +
	"img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'self'; frame-ancestors 'none'"

// maxForm bounds every body but a payload.
const maxForm = 16 << 10

// ServeHTTP passes a request on only if every guard lets it.
func (m *Monitor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
	switch token := m.options.Token.Reveal(); {
	case token == "" && !m.isLocal(r):
		deny(w, r, http.StatusForbidden, "without REDRIVE_HTTP_TOKEN, the monitor and its API answer only on a loopback "+
			"address, to a loopback Host, and not through a proxy; set a token to reach them in any other way")
	case new(http.CrossOriginProtection).Check(r) != nil:
		deny(w, r, http.StatusForbidden, "a request from another site can change nothing")
	case token != "" && r.Method == http.MethodPost && r.URL.Path == "/sign-in":
		m.signIn(w, r)
	case token != "" && !m.hasSession(r):
		m.serveBearer(w, r)
	default:
		m.mux.ServeHTTP(w, r)
	}
}

// isLocal looks at the listener, because a proxy's connections are local too, and
// at the Host, because any site can have its name resolve to this machine.
func (m *Monitor) isLocal(r *http.Request) bool {
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	listener, _ := m.options.Addr.(*net.TCPAddr)
	return listener != nil && listener.IP.IsLoopback() &&
		(host == "localhost" || net.ParseIP(host).IsLoopback()) &&
		r.Header.Get("Forwarded") == "" && r.Header.Get("X-Forwarded-For") == ""
}

// deny answers a stranger, who gets no page: a page shows counts.
func deny(w http.ResponseWriter, r *http.Request, status int, text string) {
	if isAPI(r) {
		_ = writeJSON(w, status, apiError{text}) // a text always encodes
		return
	}
	http.Error(w, text, status)
}

func isAPI(r *http.Request) bool { return strings.HasPrefix(r.URL.Path+"/", "/api/") }

// readForm reads a small form body.
func readForm(w http.ResponseWriter, r *http.Request) (url.Values, error) {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	if err := r.ParseForm(); err != nil {
		return nil, unreadableBody(err)
	}
	return r.PostForm, nil
}
