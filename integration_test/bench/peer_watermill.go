//go:build linux

package main

import (
	"context"
	"time"

	wmnats "github.com/ThreeDotsLabs/watermill-nats/v2/pkg/nats"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// pushBytes bounds what the server pushes unacked. A queue group has no flow
// control, and the server drops a connection that falls too far behind.
const pushBytes = 32 << 20

// runWatermill reads the subscriber's channel itself, which spares it the
// router's goroutine per message.
func runWatermill(l *ledger) error {
	js, err := connect(l.Servers)
	if err != nil {
		return err
	}
	// Unless the consumer starts paused, the first subscriber gets the whole
	// backlog before the others have joined.
	ctx, later := context.Background(), time.Now().Add(runLimit)
	if _, err = js.CreatePushConsumer(ctx, flowStream, jetstream.ConsumerConfig{
		Durable: "peer", DeliverSubject: nats.NewInbox(), DeliverGroup: "peer", PauseUntil: &later,
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: peerAckWait, MaxAckPending: max(pushBytes/l.Size, concurrency),
		MemoryStorage: l.Nodes > 1,
	}); err != nil {
		return err
	}
	messages, err := subscribeWatermill(ctx, js.Conn(), l.RetryDelay)
	if err != nil {
		return err
	}
	post := poster(l.plan)
	for range concurrency {
		go func() {
			for m := range messages {
				if post(m.Payload) {
					m.Ack()
				} else {
					m.Nack()
				}
			}
		}()
	}
	if _, err := js.ResumeConsumer(ctx, flowStream, "peer"); err != nil {
		return err
	}
	return serveReadiness(func() error { return nil })
}

func subscribeWatermill(ctx context.Context, nc *nats.Conn, retryDelay time.Duration) (<-chan *message.Message, error) {
	subscriber, err := wmnats.NewSubscriberWithNatsConn(nc, wmnats.SubscriberSubscriptionConfig{
		SubscribersCount: concurrency, QueueGroupPrefix: "peer", NakDelay: wmnats.NewStaticDelay(retryDelay),
		JetStream: wmnats.JetStreamConfig{
			AckAsync: true, DurablePrefix: "peer",
			SubscribeOptions: []nats.SubOpt{nats.Bind(flowStream, "peer"), nats.ManualAck()},
		},
	}, nil)
	if err != nil {
		return nil, err
	}
	return subscriber.Subscribe(ctx, subject(0))
}
