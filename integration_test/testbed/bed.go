// Package testbed runs Redrive for black-box tests: a real NATS server, workers
// as processes or in the test's own process, and receivers that record what
// they get.
//
//	t.Parallel()
//	bed := testbed.New(t)
//	erp := testbed.NewReceiver(t, testbed.Status(503))
//	bed.Start(fmt.Sprintf(flowFile, erp.URL))
//	bed.Publish("orders.created", `{"id":7}`)
//	entry := bed.AwaitEntries(1)[0]
//
// Everything listens on loopback and stops when its test ends. Helpers fail the
// test themselves, so call them from the test's goroutine.
package testbed

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Bed is NATS with a client for the test.
type Bed struct {
	// Servers holds one server, or a cluster's nodes.
	Servers []*Server
	NC      *nats.Conn
	JS      jetstream.JetStream
	// Namespace is given to workers and commands, and is where entries and
	// events are read. See In.
	Namespace string
	// Bucket is the data store that entries are read from. See InBucket.
	Bucket string

	t       testing.TB
	connect []nats.Option
}

// New starts one server with JetStream.
func New(t testing.TB, opts ...Option) *Bed {
	t.Helper()
	s := collect(opts)
	return newBed(t, s, startServers(t, 1, s))
}

// NewCluster starts three nodes, and returns once they can place a stream.
func NewCluster(t testing.TB, opts ...Option) *Bed {
	t.Helper()
	s := collect(opts)
	b := newBed(t, s, startServers(t, 3, s))
	b.AwaitCluster()
	return b
}

func newBed(t testing.TB, s settings, servers []*Server) *Bed {
	t.Helper()
	b := &Bed{Servers: servers, Namespace: "redrive", Bucket: "redrive", t: t, connect: s.connect}
	b.NC = b.Connect(nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond))
	js, err := jetstream.New(b.NC, jetstream.WithDefaultTimeout(Patience), jetstream.WithPublishAsyncTimeout(Patience))
	Must(t, err)
	b.JS = js
	return b
}

// In returns a view of the same servers for another namespace.
func (b *Bed) In(namespace string) *Bed {
	view := *b
	view.Namespace, view.Bucket = namespace, namespace
	return &view
}

// InBucket returns a view that reads entries from another bucket.
func (b *Bed) InBucket(bucket string) *Bed {
	view := *b
	view.Bucket = bucket
	return &view
}

// URL lists the servers as NATS_URL does.
func (b *Bed) URL() string {
	urls := make([]string, len(b.Servers))
	for i, s := range b.Servers {
		urls[i] = "nats://" + s.Addr
	}
	return strings.Join(urls, ",")
}

// Connect opens another connection.
func (b *Bed) Connect(opts ...nats.Option) *nats.Conn {
	b.t.Helper()
	all := append([]nats.Option{nats.Timeout(Patience)}, b.connect...)
	nc, err := nats.Connect(b.URL(), append(all, opts...)...)
	Must(b.t, err)
	b.t.Cleanup(nc.Close)
	return nc
}

// Stream gives the full name of one of the namespace's streams, such as "LOG"
// or "FLOW_orders".
func (b *Bed) Stream(name string) string { return strings.ToUpper(b.Namespace) + "_" + name }

// Context returns a context for a call or two; it ends after Patience.
func (b *Bed) Context() context.Context { return b.within(Patience) }

func (b *Bed) within(d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	b.t.Cleanup(cancel)
	return ctx
}

// WriteFile saves content in a new temporary folder and returns its path.
func WriteFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
