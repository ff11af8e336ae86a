// Package embedded runs a NATS server with JetStream inside the process.
package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/cmd/internal/settings"
)

// Server is a running server. It takes clients on TCP, like any other.
type Server struct {
	server *server.Server
	lock   *flock.Flock
}

// Start returns once the server has read its data and takes connections. If the
// settings hold a user and password or a token, every client needs them.
func Start(s settings.Settings, log zerolog.Logger) (*Server, error) {
	addr, err := available(s.EmbeddedAddr)
	if err != nil {
		return nil, err
	}
	lock, err := lockFolder(s.DataDir)
	if err != nil {
		return nil, err
	}
	ns, err := start(options(s, addr), log)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the embedded NATS server cannot start: %w", err), lock.Close())
	}
	if !addr.IP.IsLoopback() && s.User == "" && s.Token == "" {
		log.Warn().Stringer("address", ns.Addr()).
			Msg("the embedded NATS server is open to the network; set NATS_TOKEN, or NATS_USER and NATS_PASSWORD")
	}
	return &Server{server: ns, lock: lock}, nil
}

// Addr is the host and port on which the server listens.
func (s *Server) Addr() string { return s.server.Addr().String() }

// Close stops the server and returns when its data is on disk.
func (s *Server) Close() {
	s.server.Shutdown()
	s.server.WaitForShutdown()
	_ = s.lock.Close() // ends with the process in any case
}

// available tries the address first, because the server would only find it
// taken after it has made or read its data folder.
func available(addr string) (*net.TCPAddr, error) {
	tcp, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("REDRIVE_EMBEDDED_ADDR: %w", err)
	}
	l, err := net.ListenTCP("tcp", tcp)
	if err != nil {
		return nil, fmt.Errorf("the embedded NATS server cannot start: %w; to join a server that is already there set NATS_URL=nats://%s, "+
			"or choose another address with REDRIVE_EMBEDDED_ADDR", err, settings.Dialable(addr))
	}
	return tcp, l.Close()
}

// lockFolder keeps a second server out. NATS takes no lock of its own, and two
// servers would overwrite each other's messages. A crash releases the lock.
func lockFolder(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("REDRIVE_DATA_DIR: cannot make the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "redrive.lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("REDRIVE_DATA_DIR: cannot use the data folder: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("the data folder %s is in use by another `redrive run`; to add a replica set NATS_URL to that one's server, "+
			"or choose another folder with REDRIVE_DATA_DIR", dir)
	}
	return lock, nil
}

// tidyEvery replaces the 2 minutes for which the server, even if it syncs each write,
// leaves a full file uncompacted. A crash in that time can let a later one bring
// removed messages back. See "After a single server is killed" in docs/guarantees.md.
const tidyEvery = 10 * time.Second

func options(s settings.Settings, addr *net.TCPAddr) *server.Options {
	o := &server.Options{
		ServerName:      "redrive",
		Port:            addr.Port,
		NoSigs:          true, // the worker must stop first
		JetStream:       true,
		JetStreamDomain: s.Domain,
		StoreDir:        s.DataDir,
		SyncAlways:      s.Sync == 0,
		SyncInterval:    cmp.Or(s.Sync, tidyEvery),
		Username:        s.User,
		Password:        s.Password.Reveal(),
		Authorization:   s.Token.Reveal(),
	}
	if addr.IP != nil {
		o.Host = addr.IP.String()
	}
	if addr.Port == 0 { // to NATS, zero means 4222
		o.Port = server.RANDOM_PORT
	}
	return o
}

func start(o *server.Options, log zerolog.Logger) (*server.Server, error) {
	ns, err := server.NewServer(o)
	if err != nil {
		return nil, err
	}
	logger := newLogger(log)
	ns.SetLogger(logger, false, false)
	ns.Start() // returns after recovery, however long that takes
	if err = logger.fatalError(); err == nil && !ns.ReadyForConnections(time.Minute) {
		err = errors.New("it takes no connections")
	}
	if err != nil {
		ns.Shutdown()
		return nil, err
	}
	return ns, nil
}
