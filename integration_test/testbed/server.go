package testbed

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Option changes the servers of a Bed.
type Option func(*settings)

type settings struct {
	config, jetStream []string
	connect           []nats.Option
}

// Config adds lines to each server's configuration file: users, tls and so on.
func Config(lines string) Option {
	return func(s *settings) { s.config = append(s.config, lines) }
}

// JetStream adds lines to the jetstream block, such as "domain: hub".
func JetStream(lines string) Option {
	return func(s *settings) { s.jetStream = append(s.jetStream, lines) }
}

// MaxPayload sets the largest message that the servers accept.
func MaxPayload(bytes int) Option { return Config(fmt.Sprintf("max_payload: %d", bytes)) }

// ConnectWith gives the bed's own connections what Config makes necessary.
func ConnectWith(opts ...nats.Option) Option {
	return func(s *settings) { s.connect = append(s.connect, opts...) }
}

func collect(opts []Option) (s settings) {
	for _, opt := range opts {
		opt(&s)
	}
	return s
}

// Server is a nats-server in the test's process. It keeps its address and its
// data over restarts.
type Server struct {
	// Name is the server's name, as stream leaders are reported.
	Name string
	// Addr is the host and port for clients.
	Addr string

	t       testing.TB
	config  string
	running *server.Server
}

func startServers(t testing.TB, n int, s settings) []*Server {
	t.Helper()
	routes := make([]string, n)
	for i := range routes {
		routes[i] = FreeAddr(t)
	}
	servers := make([]*Server, n)
	for i := range servers {
		srv := &Server{Name: fmt.Sprintf("n%d", i+1), Addr: FreeAddr(t), t: t}
		config := fmt.Sprintf("server_name: %s\nlisten: %q\njetstream {\nstore_dir: %q\n%s\n}\n%s\n",
			srv.Name, srv.Addr, t.TempDir(), strings.Join(s.jetStream, "\n"), strings.Join(s.config, "\n"))
		if n > 1 {
			// Without no_advertise, a client behind a Proxy would find a way around it.
			config += fmt.Sprintf("cluster {name: test, listen: %q, no_advertise: true, routes: [\"nats://%s\"]}\n",
				routes[i], strings.Join(routes, `", "nats://`))
		}
		srv.config = WriteFile(t, "nats.conf", config)
		t.Cleanup(srv.Stop)
		srv.Start()
		servers[i] = srv
	}
	return servers
}

// Start starts a stopped server.
func (s *Server) Start() {
	s.t.Helper()
	opts, err := server.ProcessConfigFile(s.config)
	Must(s.t, err)
	opts.NoSigs, opts.NoLog = true, true
	s.running, err = server.NewServer(opts)
	Must(s.t, err)
	s.running.Start()
	if !s.running.ReadyForConnections(Patience) {
		s.t.Fatalf("NATS did not start on %s", s.Addr)
	}
}

// Stop shuts the server down, if it runs.
func (s *Server) Stop() {
	if s.running != nil {
		s.running.Shutdown()
		s.running.WaitForShutdown()
		s.running = nil
	}
}

// StopNATS stops every server.
func (b *Bed) StopNATS() {
	for _, s := range b.Servers {
		s.Stop()
	}
	Until(b.t, "the test's client is cut off", func() bool { return !b.NC.IsConnected() })
}

// StartNATS starts the stopped servers, and returns once the bed can use them.
func (b *Bed) StartNATS() {
	b.t.Helper()
	for _, s := range b.Servers {
		if s.running == nil {
			s.Start()
		}
	}
	Until(b.t, "the test's client is back", b.NC.IsConnected)
	if len(b.Servers) > 1 {
		b.AwaitCluster()
	}
}

// AwaitCluster returns once a stream can be placed on every node.
func (b *Bed) AwaitCluster() {
	b.t.Helper()
	probe := jetstream.StreamConfig{Name: "TESTBED_PROBE", Replicas: len(b.Servers), Storage: jetstream.MemoryStorage}
	Eventually(b.t, func() error {
		if _, err := b.JS.CreateStream(b.within(2*time.Second), probe); err != nil {
			return err
		}
		return b.JS.DeleteStream(b.within(2*time.Second), probe.Name)
	})
}

var takenPorts sync.Map

// FreeAddr returns a loopback address that nothing listens on and that is never
// returned again. Its port is below the range that the kernel hands out, so it
// stays free while its owner is stopped.
func FreeAddr(t testing.TB) string {
	t.Helper()
	for range 1000 {
		addr := fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(20000))
		if _, taken := takenPorts.LoadOrStore(addr, true); taken {
			continue
		}
		if l, err := net.Listen("tcp", addr); err == nil {
			Must(t, l.Close())
			return addr
		}
	}
	t.Fatal("no free port")
	return ""
}
