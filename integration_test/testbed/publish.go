package testbed

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"time"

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

// PublishRaw publishes with header lines that nats.go would refuse to send, as
// other clients can. It returns once the server has read the message.
func (b *Bed) PublishRaw(subject, data string, headerLines ...string) {
	b.t.Helper()
	conn, err := net.Dial("tcp", b.Servers[0].Addr)
	Must(b.t, err)
	defer conn.Close()
	Must(b.t, conn.SetDeadline(time.Now().Add(Patience)))
	header := "NATS/1.0\r\n" + strings.Join(headerLines, "\r\n") + "\r\n\r\n"
	_, err = fmt.Fprintf(conn, "CONNECT {\"headers\":true,\"verbose\":false}\r\nHPUB %s %d %d\r\n%s%s\r\nPING\r\n",
		subject, len(header), len(header)+len(data), header, data)
	Must(b.t, err)
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		if lines.Text() == "PONG" {
			return
		}
	}
	b.t.Fatalf("the server did not take the message on %s", subject)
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
