package receivers

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/goleak"

	"github.com/redrive-nats/redrive/flows"
)

const (
	patience = 30 * time.Second
	payload  = `{"id":7,"name":"Ada"}`
)

func TestMain(m *testing.M) {
	// fasthttp's server, in the benchmark, keeps a clock and a pool cleaner asleep.
	goleak.VerifyTestMain(m, goleak.IgnoreTopFunction("time.Sleep"))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// load prepares a flow "orders" whose receiver "erp" has the given keys.
func load(t testing.TB, receiver string) (*flows.Config, *flows.Flow, *flows.Receiver) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "flows.yaml")
	text := "receivers:\n  erp: {" + receiver + "}\nflows:\n  orders: {subjects: [orders.>], to: erp, retry: {statuses: [401, 403, 503]}}\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	config, err := flows.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return config, config.Flows["orders"], config.Receivers["erp"]
}

func open(t testing.TB, receiver string, d Deps) Receiver {
	t.Helper()
	config, flow, r := load(t, receiver)
	d.Secrets = append(d.Secrets, config.Secrets()...)
	made, err := New(flow, r, d)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(made.Close)
	return made
}

// request is a first attempt at a message with the given header names and values.
func request(header ...string) *Request {
	r := &Request{Scope: flows.Scope{ID: "id-1", Flow: "orders", Receiver: "erp", Subject: "orders.created", Attempt: 1, Data: []byte(payload)}}
	for i := 0; i < len(header); i += 2 {
		if r.Header == nil {
			r.Header = map[string][]string{}
		}
		r.Header[header[i]] = append(r.Header[header[i]], header[i+1])
	}
	return r
}

const escalation = `{"type":"escalated","at":"2026-03-01T02:03:04Z","flow":"orders","receiver":"erp","id":"id-1","subject":"orders.created",` +
	`"attempts":3,"error":"HTTP 503 Service Unavailable","reason":"http_503","bucket":"redrive","key":"orders.erp.id-1"}`

func notification(event string) *Request {
	r := request()
	r.Notification, r.Lenient, r.Event, r.Error = []byte(event), true, "escalated", "HTTP 503 Service Unavailable"
	r.NotificationID, r.NotificationAttempt = "notice-"+fingerprint(r.Notification), 1
	return r
}

// send makes an attempt, and checks its outcome and the contract of its record.
func send(t *testing.T, to Receiver, r *Request, outcome flows.Outcome, reason flows.Reason) Result {
	t.Helper()
	got := to.Send(t.Context(), r)
	if got.Outcome != outcome || got.Reason != reason {
		t.Fatalf("got %v %q, want %v %q; record %.600s", got.Outcome, got.Reason, outcome, reason, dump(got))
	}
	if _, attempt := r.own(); (got.Record == nil) != (outcome == flows.Delivered && attempt == 1) {
		t.Fatalf("attempt %d, %v: record %s", attempt, outcome, dump(got))
	}
	if got.Record != nil && (got.Record.Error == "") != (reason == "") {
		t.Fatalf("reason %q with error %q", reason, got.Record.Error)
	}
	return got
}

func deliver(t *testing.T, to Receiver, r *Request) Result {
	t.Helper()
	return send(t, to, r, flows.Delivered, "")
}

func dump(r Result) string { return string(must(json.Marshal(r.Record))) }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.1500s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in %.1500s", part, text)
		}
	}
}

func next[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("nothing arrived")
	}
	return value
}

// arrival is what a destination got.
type arrival struct {
	target string
	header http.Header
	body   string
}

// canonical makes a NATS header readable in any letter case.
func canonical(header map[string][]string) http.Header {
	h := http.Header{}
	for name, values := range header {
		for _, value := range values {
			h.Add(name, value)
		}
	}
	return h
}

func serve(t testing.TB, handle http.HandlerFunc) string {
	s := httptest.NewServer(handle)
	t.Cleanup(s.Close)
	return s.URL
}

// record serves HTTP, and passes on each request before respond answers it.
func record(t *testing.T, respond http.HandlerFunc) (url string, arrivals chan arrival) {
	arrivals = make(chan arrival, 1000)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		arrivals <- arrival{r.Method + " " + r.Host + r.RequestURI, r.Header, string(body)}
		if respond != nil {
			respond(w, r)
		}
	}), arrivals
}

func httpTo(url string, keys ...string) string {
	return "http: {" + strings.Join(append(keys, "url: '"+url+"'"), ", ") + "}"
}

func startNATS(t testing.TB, users ...*server.User) Deps {
	t.Helper()
	s := must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: t.TempDir(), NoSigs: true, Users: users}))
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(patience) {
		t.Fatal("the server did not start")
	}
	options := []nats.Option{nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})}
	if len(users) > 0 {
		options = append(options, nats.UserInfo(users[0].Username, users[0].Password))
	}
	nc := must(nats.Connect(s.ClientURL(), options...))
	t.Cleanup(nc.Close)
	return Deps{NC: nc, JS: must(jetstream.New(nc))}
}

// capture makes the stream OUT on out.>.
func capture(d Deps, config jetstream.StreamConfig) jetstream.Stream {
	config.Name, config.Subjects, config.Storage = "OUT", []string{"out.>"}, jetstream.MemoryStorage
	return must(d.JS.CreateStream(context.Background(), config))
}

func stored(t *testing.T, s jetstream.Stream) uint64 { return must(s.Info(t.Context())).State.Msgs }
