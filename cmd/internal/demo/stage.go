// Package demo is a first look at Redrive: sample orders, an unreliable receiver,
// and a running account of what the real worker does with them.
package demo

import (
	"net"
	"net/http"
	"os"
	"time"

	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/cmd/internal/settings"
	"github.com/redrive-nats/redrive/cmd/internal/web"
	"github.com/redrive-nats/redrive/flows"
)

const (
	flowName   = "orders"
	subject    = "orders.created"
	attempts   = 3
	firstDelay = time.Second
	anyPort    = "127.0.0.1:0"
)

// Stage is what the demo's worker runs on.
type Stage struct {
	Settings settings.Settings
	Flows    *flows.Config
	receiver *http.Server
}

// NewStage starts the sample receiver and makes a temporary data folder. Of the
// user's settings it keeps the listeners and the names, which the commands that
// the user tries will use too, and nothing that leads to a real installation.
func NewStage(user settings.Settings) (*Stage, error) {
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "redrive-demo-")
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	s := &Stage{
		Settings: settings.Settings{
			NATS:    settings.NATS{EmbeddedAddr: freeOrAny(user.EmbeddedAddr), Namespace: user.Namespace, Domain: user.Domain},
			HTTP:    user.HTTP,
			DataDir: dir, Sync: time.Minute, ShutdownTimeout: 5 * time.Second,
		},
		Flows:    config("http://" + listener.Addr().String() + "/orders"),
		receiver: web.NewHTTPServer(Receiver(zerolog.Nop()), zerolog.Nop()),
	}
	go func() { _ = s.receiver.Serve(listener) }() // ends with Close
	return s, nil
}

// Close stops the receiver and removes the data folder.
func (s *Stage) Close() {
	_ = s.receiver.Close()
	_ = os.RemoveAll(s.Settings.DataDir)
}

// freeOrAny gives way to a NATS server that the user already runs.
func freeOrAny(addr string) string {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return anyPort
	}
	_ = listener.Close()
	return addr
}

func config(url string) *flows.Config {
	noJitter := 0.0
	return &flows.Config{
		Receivers: map[string]*flows.Receiver{"erp": {HTTP: &flows.HTTP{URL: flows.Text(url)}}},
		Flows: map[string]*flows.Flow{flowName: {
			Subjects: []string{"orders.>"},
			To:       []string{"erp"},
			Retry:    flows.Retry{Attempts: attempts, Delay: firstDelay, Jitter: &noJitter},
			// Events hold no payload, so this is how they name their order.
			ConversationID: flows.Expression(`"order-\(.body.id | numbers // strings)"`),
			Events:         flows.EventsAll,
		}},
	}
}
