package pull

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/worker/internal/broker"
)

// A follower can deliver the sequence 3 while the leader still ends at 2.
func TestAMessageThatTheLeaderHasYetToStoreIsNotGone(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	srv, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: -1, NoSigs: true, JetStream: true, StoreDir: t.TempDir()})
	must(err)
	srv.Start()
	t.Cleanup(func() { srv.Shutdown(); srv.WaitForShutdown() })
	if !srv.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	nc, err := nats.Connect(srv.ClientURL())
	must(err)
	defer nc.Close()
	c, err := broker.New(nc, "")
	must(err)
	stream, err := c.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "S", Subjects: []string{"s"}})
	must(err)
	for range 2 {
		_, err = c.JS.Publish(t.Context(), "s", nil)
		must(err)
	}
	must(stream.DeleteMsg(t.Context(), 2))

	reply := func(seq int) string { return fmt.Sprintf("$JS.ACK.S.c.1.%d.1.1.0", seq) }
	if Gone(t.Context(), c, reply(1)) || !Gone(t.Context(), c, reply(2)) {
		t.Error("want only the deleted message gone")
	}
	brief, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if Gone(brief, c, reply(3)) {
		t.Error("a message beyond the stream's end counts as gone")
	}
}
