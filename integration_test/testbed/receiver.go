package testbed

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"sync"
	"testing"
	"time"
)

// Call is one request that a Receiver got.
type Call struct {
	At     time.Time
	Method string
	URL    *url.URL
	Header http.Header
	Body   string
	// ID and Attempt are the headers Redrive-Id and Redrive-Attempt.
	ID      string
	Attempt int

	ctx context.Context
}

// Done is closed when the caller gives up or the test ends.
func (c Call) Done() <-chan struct{} { return c.ctx.Done() }

// Reply is the answer to a Call. The zero Reply is a 200.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Script decides the reply to each call. Calls run concurrently.
type Script func(Call) Reply

// Receiver is an HTTP endpoint that records each call as it arrives, and then
// follows a script.
type Receiver struct {
	URL string

	t             testing.TB
	calls         Record[Call]
	mu            sync.Mutex
	script        Script
	running, peak int
}

// NewReceiver starts a receiver. Each setup may change the server before it
// starts; one that sets TLS makes it HTTPS.
func NewReceiver(t testing.TB, script Script, setup ...func(*httptest.Server)) *Receiver {
	r := &Receiver{t: t, script: script}
	srv := httptest.NewUnstartedServer(http.HandlerFunc(r.serve))
	for _, change := range setup {
		change(srv)
	}
	if srv.TLS != nil {
		srv.StartTLS()
	} else {
		srv.Start()
	}
	t.Cleanup(func() {
		srv.CloseClientConnections()
		srv.Close()
	})
	r.URL = srv.URL
	return r
}

// Set replaces the script for calls from now on.
func (r *Receiver) Set(script Script) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.script = script
}

// Calls returns the calls so far, in order of arrival.
func (r *Receiver) Calls() []Call { return r.calls.All() }

// Await returns all calls once there are at least n.
func (r *Receiver) Await(n int) []Call {
	r.t.Helper()
	return r.calls.Await(r.t, n)
}

// AwaitMatching returns the calls that match once there are at least n.
func (r *Receiver) AwaitMatching(n int, match func(Call) bool) []Call {
	r.t.Helper()
	return r.calls.AwaitMatching(r.t, n, match)
}

// AwaitBody returns the first call with this body.
func (r *Receiver) AwaitBody(body string) Call {
	r.t.Helper()
	return r.AwaitMatching(1, func(c Call) bool { return c.Body == body })[0]
}

// Peak is the most calls that ever ran at once.
func (r *Receiver) Peak() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.peak
}

func (r *Receiver) serve(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(req.Context())
	defer cancel()
	defer context.AfterFunc(r.t.Context(), cancel)()
	call := Call{At: time.Now(), Method: req.Method, URL: req.URL, Header: req.Header, Body: string(body), ID: req.Header.Get("Redrive-Id"), ctx: ctx}
	call.Attempt, _ = strconv.Atoi(req.Header.Get("Redrive-Attempt"))

	script := r.count(+1)
	r.calls.Add(call)
	reply := script(call)
	r.count(-1)

	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
	_, _ = io.WriteString(w, reply.Body) // The caller may be gone.
}

func (r *Receiver) count(change int) Script {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running += change
	r.peak = max(r.peak, r.running)
	return r.script
}
