package store

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

type fixture struct {
	*Store
	t      *testing.T
	ctx    context.Context
	server *server.Server
	js     jetstream.JetStream
	// user is the bucket as the nats CLI sees it.
	user jetstream.KeyValue
}

type setup struct {
	maxPayload int32
	domain     string
	// bucket, if named, is made by the user before Redrive starts.
	bucket jetstream.KeyValueConfig
}

func start(t *testing.T, o setup) *fixture {
	t.Helper()
	t.Parallel()
	srv := must(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: -1, NoSigs: true, MaxPayload: o.maxPayload,
		JetStream: true, JetStreamDomain: o.domain, StoreDir: t.TempDir(),
	}))
	srv.Start()
	t.Cleanup(func() { srv.Shutdown(); srv.WaitForShutdown() })
	if !srv.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	nc := must(nats.Connect(srv.ClientURL(), nats.NoReconnect(), nats.Timeout(time.Minute)))
	t.Cleanup(nc.Close)
	f := &fixture{t: t, ctx: t.Context(), server: srv, js: must(jetstream.New(nc, jetstream.WithDefaultTimeout(30*time.Second)))}
	if o.domain != "" {
		f.js = must(jetstream.NewWithDomain(nc, o.domain))
	}
	f.Store = Open(f.js, Options{Bucket: o.bucket.Bucket})
	streams := f.Streams()
	if o.bucket.Bucket != "" {
		must(f.js.CreateKeyValue(f.ctx, o.bucket))
		streams = streams[1:]
	}
	for _, config := range streams {
		must(f.js.CreateStream(f.ctx, config))
	}
	f.user = must(f.js.KeyValue(f.ctx, f.Bucket()))
	return f
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func sample(n int) *Entry {
	return &Entry{
		Key: Key{"orders", "erp", fmt.Sprint("id-", n)}, Subject: "orders.created",
		Attempts: 3, Error: "HTTP 503 Service Unavailable", Reason: "http_503", Retryable: true,
		PublishedAt: noon.Add(-time.Hour), StoredAt: noon.Add(time.Duration(n) * time.Second),
		Headers: map[string][]string{"X-Tenant": {"a"}}, Payload: fmt.Appendf(nil, `{"id":%d}`, n),
		History: []Attempt{{Attempt: 3, At: noon, DurationMS: 12, StatusCode: 503, ResponseBody: "try later"}},
	}
}

func large(n int, fill byte) *Entry {
	e := sample(n)
	e.Payload = bytes.Repeat([]byte{fill}, 20_000)
	return e
}

// small is a server on which large entries need objects.
var small = setup{maxPayload: 8 << 10}

func (f *fixture) create(entries ...*Entry) {
	for _, e := range entries {
		check(f.Create(f.ctx, e))
	}
}

func (f *fixture) fill(count int) (entries []*Entry) {
	for n := range count {
		entries = append(entries, sample(n))
	}
	f.create(entries...)
	return entries
}

func (f *fixture) ids(q Query) (ids []string) {
	check(f.Scan(f.ctx, q, func(e *Entry) error { ids = append(ids, e.ID); return nil }))
	return ids
}

func (f *fixture) wantStored(want *Entry) {
	f.t.Helper()
	wantSame(f.t, must(f.Get(f.ctx, want.Key)), want)
}

func wantSame(t *testing.T, got, want *Entry) {
	t.Helper()
	if g, w := content(got), content(want); !reflect.DeepEqual(g, w) {
		t.Fatalf("got  %.1500s\nwant %.1500s", fmt.Sprintf("%#v", g), fmt.Sprintf("%#v", w))
	}
}

// content leaves out what only a read sets, and makes empty equal to nil.
func content(e *Entry) Entry {
	c := *e
	c.Revision, c.WrittenAt, c.stored = 0, time.Time{}, footprint{}
	c.Payload, c.Edited = append([]byte(nil), c.Payload...), append([]byte(nil), c.Edited...)
	c.History = append([]Attempt(nil), c.History...)
	if len(c.Headers) == 0 {
		c.Headers = nil
	}
	return c
}

func (f *fixture) messages(s *stream) int { return int(must(s.info(f.ctx)).State.Msgs) }

func (f *fixture) objectCount() int {
	return len(must(f.objects.stream.subjects(f.ctx, f.objects.metas+">")).State.Subjects)
}

func (f *fixture) wantEmpty() {
	f.t.Helper()
	if values, parts := f.messages(f.kv), f.messages(f.objects.stream); values+parts > 0 {
		f.t.Fatalf("%d values and %d parts of objects are left", values, parts)
	}
}
