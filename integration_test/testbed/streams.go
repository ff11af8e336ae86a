package testbed

import (
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// CreateStream makes a stream as a user would.
func (b *Bed) CreateStream(config jetstream.StreamConfig) jetstream.Stream {
	b.t.Helper()
	stream, err := b.JS.CreateStream(b.Context(), config)
	Must(b.t, err)
	return stream
}

// EditStream changes a stream as an operator would.
func (b *Bed) EditStream(name string, edit func(*jetstream.StreamConfig)) {
	b.t.Helper()
	config := b.StreamInfo(name).Config
	edit(&config)
	_, err := b.JS.UpdateStream(b.Context(), config)
	Must(b.t, err)
}

// Choke makes a stream refuse every write until the
// returned function is called.
func (b *Bed) Choke(name string) (relieve func()) {
	b.t.Helper()
	before := b.StreamInfo(name).Config
	b.EditStream(name, func(c *jetstream.StreamConfig) { c.MaxMsgSize = 1 })
	return func() {
		b.t.Helper()
		b.EditStream(name, func(c *jetstream.StreamConfig) { c.MaxMsgSize = before.MaxMsgSize })
	}
}

// StreamInfo returns a stream's configuration and state.
func (b *Bed) StreamInfo(name string) *jetstream.StreamInfo {
	b.t.Helper()
	stream, err := b.JS.Stream(b.Context(), name)
	Must(b.t, err)
	return stream.CachedInfo()
}

// Streams returns all of the account's streams, those of buckets included.
func (b *Bed) Streams() []*jetstream.StreamInfo {
	b.t.Helper()
	var infos []*jetstream.StreamInfo
	list := b.JS.ListStreams(b.Context())
	for info := range list.Info() {
		infos = append(infos, info)
	}
	Must(b.t, list.Err())
	return infos
}

// Consumers returns a stream's consumers.
func (b *Bed) Consumers(name string) []*jetstream.ConsumerInfo {
	b.t.Helper()
	stream, err := b.JS.Stream(b.Context(), name)
	Must(b.t, err)
	var infos []*jetstream.ConsumerInfo
	list := stream.ListConsumers(b.Context())
	for info := range list.Info() {
		infos = append(infos, info)
	}
	Must(b.t, list.Err())
	return infos
}

// AwaitIdle returns once no consumer has a message to deliver or to be
// acknowledged. After it no further call is coming, so a test can assert that
// something did not happen.
func (b *Bed) AwaitIdle() {
	b.t.Helper()
	b.awaitIdle(0)
}

// AwaitHeld is AwaitIdle for when this many order keys are held. Each looks like
// work in progress, so only time tells that nothing else is coming.
func (b *Bed) AwaitHeld(keys int) {
	b.t.Helper()
	b.awaitIdle(keys)
	Linger(time.Second)
}

func (b *Bed) awaitIdle(allowed int) {
	b.t.Helper()
	// Work moves from stream to stream while they are read, so two readings must agree.
	previous := "unread"
	Eventually(b.t, func() error {
		progress, open := b.activity()
		settled := progress == previous
		previous = progress
		if open > allowed || !settled {
			return fmt.Errorf("not idle:\n%s", progress)
		}
		return nil
	})
}

func (b *Bed) activity() (progress string, open int) {
	b.t.Helper()
	for _, stream := range b.Streams() {
		if stream.State.Consumers == 0 {
			continue
		}
		for _, c := range b.Consumers(stream.Config.Name) {
			if c.Config.AckPolicy != jetstream.AckNonePolicy {
				open += int(c.NumPending) + c.NumAckPending
				progress += fmt.Sprintf("%s/%s: %d delivered, %d to deliver, %d unacknowledged\n", c.Stream, c.Name, c.Delivered.Consumer, c.NumPending, c.NumAckPending)
			}
		}
	}
	return progress, open
}
