package testbed

import (
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Msg builds a message. Headers are names and values in turn.
func Msg(subject, data string, headers ...string) *nats.Msg {
	m := nats.NewMsg(subject)
	m.Data = []byte(data)
	for i := 0; i < len(headers); i += 2 {
		m.Header.Add(headers[i], headers[i+1])
	}
	return m
}

// Publish returns once a stream has accepted the message. Headers are names and
// values in turn.
func (b *Bed) Publish(subject, data string, headers ...string) {
	b.t.Helper()
	_, err := b.JS.PublishMsg(b.Context(), Msg(subject, data, headers...))
	Must(b.t, err)
}

// PublishMany publishes n messages whose payloads are 0, 1, 2 and so on.
func (b *Bed) PublishMany(subject string, n int, headers ...string) {
	b.t.Helper()
	b.PublishEach(n, func(i int) *nats.Msg { return Msg(subject, fmt.Sprint(i), headers...) })
}

// PublishEach publishes n messages in order, and returns once all are accepted.
func (b *Bed) PublishEach(n int, build func(i int) *nats.Msg) {
	b.t.Helper()
	const window = 1000
	for from := 0; from < n; from += window {
		var acks []jetstream.PubAckFuture
		for i := from; i < min(from+window, n); i++ {
			ack, err := b.JS.PublishMsgAsync(build(i))
			Must(b.t, err)
			acks = append(acks, ack)
		}
		for _, ack := range acks {
			select {
			case <-ack.Ok():
			case err := <-ack.Err():
				b.t.Fatal(err)
			}
		}
	}
}

// Subscribe records core NATS messages from now on.
func (b *Bed) Subscribe(subject string) *Record[*nats.Msg] {
	b.t.Helper()
	return b.Serve(subject, func(*nats.Msg) {})
}

// Serve records core NATS messages from now on, and hands each to handle.
func (b *Bed) Serve(subject string, handle nats.MsgHandler) *Record[*nats.Msg] {
	b.t.Helper()
	got := new(Record[*nats.Msg])
	_, err := b.NC.Subscribe(subject, func(m *nats.Msg) {
		got.Add(m)
		handle(m)
	})
	Must(b.t, err)
	Must(b.t, b.NC.FlushTimeout(Patience))
	return got
}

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
// something did not happen. Messages that are held or stored do not count.
func (b *Bed) AwaitIdle() {
	b.t.Helper()
	// Work moves from stream to stream while they are read, so two readings must agree.
	previous := "unread"
	Eventually(b.t, func() error {
		progress, busy := b.activity()
		settled := progress == previous
		previous = progress
		if len(busy) > 0 || !settled {
			return fmt.Errorf("not idle: %s", strings.Join(busy, "; "))
		}
		return nil
	})
}

func (b *Bed) activity() (progress string, busy []string) {
	b.t.Helper()
	for _, stream := range b.Streams() {
		if stream.State.Consumers == 0 {
			continue
		}
		for _, c := range b.Consumers(stream.Config.Name) {
			if c.Config.AckPolicy == jetstream.AckNonePolicy {
				continue
			}
			progress += fmt.Sprintln(c.Stream, c.Name, c.Delivered.Consumer)
			if c.NumPending > 0 || c.NumAckPending > 0 {
				busy = append(busy, fmt.Sprintf("%s/%s has %d to deliver and %d unacknowledged", c.Stream, c.Name, c.NumPending, c.NumAckPending))
			}
		}
	}
	return progress, busy
}
