//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// manyPending is Redrive's own MaxAckPending. With the default of 1,000,
	// messages that wait for a retry would stop a peer.
	manyPending = 500_000
	peerAckWait = 30 * time.Second
	pullBatch   = 1024
)

// poster returns what the peers call the receiver with: net/http, with a kept
// connection for each slot and a buffer that takes a 48 KiB request whole.
func poster(p plan) func(body []byte) bool {
	client := &http.Client{Transport: &http.Transport{
		MaxIdleConnsPerHost: concurrency, DisableCompression: true, WriteBufferSize: 64 << 10,
	}}
	url := p.url(0)
	return func(body []byte) bool {
		response, err := client.Post(url, "application/json", bytes.NewReader(body))
		if err != nil {
			log.Print(err)
			return false
		}
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		return err == nil && response.StatusCode == http.StatusOK
	}
}

func connect(servers string, opts ...jetstream.JetStreamOpt) (jetstream.JetStream, error) {
	nc, err := nats.Connect(servers, nats.MaxReconnects(-1), nats.ReconnectWait(250*time.Millisecond))
	if err != nil {
		return nil, err
	}
	return jetstream.New(nc, opts...)
}

// consume pulls from the flow's stream for good.
func consume(js jetstream.JetStream, maxPending int, handle jetstream.MessageHandler) error {
	consumer, err := js.CreateConsumer(context.Background(), flowStream, jetstream.ConsumerConfig{
		Durable: "peer", AckPolicy: jetstream.AckExplicitPolicy, AckWait: peerAckWait, MaxAckPending: maxPending,
	})
	if err != nil {
		return err
	}
	if _, err := consumer.Consume(handle, jetstream.PullMaxMessages(pullBatch)); err != nil {
		return err
	}
	return serveReadiness(func() error { return nil })
}

// pool spreads messages over a fixed set of goroutines.
func pool(handle func(jetstream.Msg) error) jetstream.MessageHandler {
	work := make(chan jetstream.Msg, pullBatch)
	for range concurrency {
		go func() {
			for m := range work {
				must(handle(m))
			}
		}()
	}
	return func(m jetstream.Msg) { work <- m }
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func postLoop(p plan, maxPending int) error {
	js, err := connect(p.Servers)
	if err != nil {
		return err
	}
	post := poster(p)
	handle := func(m jetstream.Msg) error {
		if post(m.Data()) {
			return m.Ack()
		}
		return m.NakWithDelay(p.RetryDelay)
	}
	if maxPending == 1 {
		return consume(js, 1, func(m jetstream.Msg) { must(handle(m)) })
	}
	return consume(js, maxPending, pool(handle))
}

func bareLoop(l *ledger) error {
	js, err := connect(l.Servers)
	if err != nil {
		return err
	}
	return consume(js, manyPending, func(m jetstream.Msg) {
		l.arrive(0, m.Data())
		must(m.Ack())
	})
}

// socketLoop is the loop with the least that HTTP/1.1 takes: one write of a fixed
// head and the body, and one read whose bytes it hardly looks at.
func socketLoop(l *ledger) error {
	js, err := connect(l.Servers)
	if err != nil {
		return err
	}
	head := fmt.Appendf(nil, "POST /0 HTTP/1.1\r\nHost: receiver\r\nContent-Length: %d\r\n\r\n", l.Size)
	work := make(chan jetstream.Msg, pullBatch)
	for range concurrency {
		socket, err := net.Dial("tcp", l.Addr)
		if err != nil {
			return err
		}
		go func() {
			request, response := slices.Clone(head), make([]byte, 512)
			for m := range work {
				request = append(request[:len(head)], m.Data()...)
				_, writeErr := socket.Write(request)
				_, readErr := socket.Read(response)
				must(errors.Join(writeErr, readErr, m.Ack()))
			}
		}()
	}
	return consume(js, manyPending, func(m jetstream.Msg) { work <- m })
}
