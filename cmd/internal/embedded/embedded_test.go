package embedded

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/cmd/internal/settings"
	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func anyPort(t *testing.T) settings.Settings {
	return settings.Settings{NATS: settings.NATS{EmbeddedAddr: "127.0.0.1:0"}, DataDir: filepath.Join(t.TempDir(), "data")}
}

func started(t *testing.T, s settings.Settings) *Server {
	t.Helper()
	server, err := Start(s, zerolog.Nop())
	testbed.Must(t, err)
	t.Cleanup(server.Close)
	return server
}

func refusal(t *testing.T, s settings.Settings) string {
	t.Helper()
	server, err := Start(s, zerolog.Nop())
	if err == nil {
		server.Close()
	}
	return fmt.Sprint(err)
}

func client(t *testing.T, server *Server, options ...nats.Option) jetstream.JetStream {
	t.Helper()
	nc, err := nats.Connect(server.Addr(), append(options, nats.Timeout(testbed.Patience))...)
	testbed.Must(t, err)
	t.Cleanup(nc.Close)
	js, err := jetstream.New(nc, jetstream.WithDefaultTimeout(testbed.Patience))
	testbed.Must(t, err)
	return js
}

func TestDataOutlivesTheServer(t *testing.T) {
	s := anyPort(t)
	first := started(t, s)
	_, err := client(t, first).CreateStream(t.Context(), jetstream.StreamConfig{Name: "KEPT"})
	testbed.Must(t, err)
	first.Close()

	_, err = client(t, started(t, s)).Stream(t.Context(), "KEPT")
	testbed.Must(t, err)
}

func TestSync(t *testing.T) {
	s := anyPort(t)
	usual := started(t, s).server.JetStreamConfig()
	testbed.Equal(t, "always by default", usual.SyncAlways, true)
	testbed.Equal(t, "interval by default", usual.SyncInterval, tidyEvery)

	s = anyPort(t)
	s.Sync = 3 * time.Second
	config := started(t, s).server.JetStreamConfig()
	testbed.Equal(t, "always", config.SyncAlways, false)
	testbed.Equal(t, "interval", config.SyncInterval, s.Sync)
}

func TestATakenPortLeavesNoFolder(t *testing.T) {
	s := anyPort(t)
	s.EmbeddedAddr = started(t, anyPort(t)).Addr()
	testbed.Contains(t, "error", refusal(t, s), "NATS_URL=nats://"+s.EmbeddedAddr, "REDRIVE_EMBEDDED_ADDR")
	if _, err := os.Stat(s.DataDir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the data folder: %v", err)
	}
}

func TestAFolderInUseIsRefused(t *testing.T) {
	s := anyPort(t)
	started(t, s)
	testbed.Contains(t, "error", refusal(t, s), s.DataDir, "in use by another")
}

func TestAnUnusableFolderIsRefused(t *testing.T) {
	s := anyPort(t)
	s.DataDir = testbed.WriteFile(t, "jetstream", "a file where a folder should be")
	testbed.Contains(t, "error", refusal(t, s), "REDRIVE_DATA_DIR", "not a directory")

	s.DataDir = filepath.Dir(s.DataDir)
	testbed.Contains(t, "error", refusal(t, s), "cannot start", "not a directory")
}

func TestCredentialsGuardTheServer(t *testing.T) {
	s := anyPort(t)
	s.Token = "sesame"
	server := started(t, s)
	client(t, server, nats.Token("sesame"))
	if _, err := nats.Connect(server.Addr(), nats.Timeout(testbed.Patience)); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("without the token: %v", err)
	}
}
