package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/cmd/internal/settings"
)

// script repeats. Its first round comes quickly, and shows each outcome.
var script = []order{
	{Item: "desk lamp", Quantity: 2},
	{Item: "office chair", Quantity: 1, Fail: 1},
	{Item: "standing desk", Quantity: 1, Fail: attempts}, // a redrive will succeed
	{Item: "notebook", Quantity: 12},
	{Item: "stapler", Quantity: 0}, // only an edit can help
	{Item: "whiteboard", Quantity: 1},
	{Item: "monitor arm", Quantity: 3, Fail: 2},
	{Item: "keyboard", Quantity: 4},
}

// Show publishes orders and tells what becomes of them, from the worker's
// public events.
type Show struct {
	Out io.Writer
	NC  *nats.Conn
	// Ready is the worker's.
	Ready func() error
	// Settings are those that the worker runs with.
	Settings settings.Settings
	// MonitorURL is empty if the listener is off.
	MonitorURL string
	// For ends the show, counted from the first order. Zero is no end.
	For time.Duration
}

// Run plays until ctx ends or the time is up.
func (s Show) Run(ctx context.Context) error {
	events := make(chan *nats.Msg, 4096)
	sub, err := s.NC.ChanSubscribe(s.Settings.Namespace+".*."+flowName+".*.*", events)
	if err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }()
	if !s.awaitWorker(ctx) {
		return nil
	}
	n := newNarrator(s)
	n.welcome()
	defer n.farewell()
	return s.play(ctx, events, n)
}

func (s Show) awaitWorker(ctx context.Context) bool {
	for s.Ready() != nil {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(20 * time.Millisecond):
		}
	}
	return true
}

func (s Show) play(ctx context.Context, events <-chan *nats.Msg, n *narrator) error {
	var end <-chan time.Time
	if s.For > 0 {
		end = time.After(s.For)
	}
	next := time.NewTimer(0)
	defer next.Stop()
	for published := 0; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-end:
			return nil
		case m := <-events:
			n.tell(m.Data)
		case <-next.C:
			if err := s.publish(published); err != nil {
				return fmt.Errorf("publish a sample order: %w", err)
			}
			published++
			next.Reset(pause(published))
		}
	}
}

func (s Show) publish(i int) error {
	o := script[i%len(script)]
	o.ID = 1001 + i
	data, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return s.NC.Publish(subject, data)
}

// pause slows down after the first round, so that the hints stay on the screen.
func pause(published int) time.Duration {
	if published < len(script) {
		return 300 * time.Millisecond
	}
	return 6 * time.Second
}
