//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
)

// escalateLoop makes an attempt, puts the payload into a bucket, publishes an event and acks.
func escalateLoop(l *ledger, attempt func(body []byte)) error {
	js, err := connect(l.Servers)
	if err != nil {
		return err
	}
	ctx := context.Background()
	kv, kvErr := js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: "redrive"})
	_, err = js.CreateStream(ctx, jetstream.StreamConfig{Name: escalations, Subjects: []string{"redrive.escalated.>"}})
	if err := errors.Join(kvErr, err); err != nil {
		return err
	}
	return consume(js, manyPending, pool(func(m jetstream.Msg) error {
		attempt(m.Data())
		key := firstFlow + ".erp0." + string(m.Data()[numberAt:timeAt])
		if _, err := kv.Put(ctx, key, m.Data()); err != nil {
			return err
		}
		if _, err := js.Publish(ctx, "redrive.escalated."+key, fmt.Appendf(nil, `{"type":"escalated","key":%q}`, key)); err != nil {
			return err
		}
		return m.Ack()
	}))
}

// redriveLoop is the least that empties a bucket as `retry --all` does: read each
// value, call the receiver, purge the key and publish an event. It is the only
// one at work, so it needs no ticket and no claim.
func redriveLoop(ctx context.Context, p plan, js jetstream.JetStream) error {
	kv, kvErr := js.Stream(ctx, bucket)
	_, logErr := js.CreateStream(ctx, jetstream.StreamConfig{Name: "LOG", Subjects: []string{"redrive.completed.>"}})
	if err := errors.Join(kvErr, logErr); err != nil {
		return err
	}
	consumer, err := kv.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{})
	if err != nil {
		return err
	}
	var left sync.WaitGroup
	left.Add(p.Messages)
	post := poster(p)
	reading, err := consumer.Consume(pool(func(m jetstream.Msg) error {
		defer left.Done()
		if !post(m.Data()) {
			return errors.New("the receiver refused a redrive")
		}
		if err := kv.Purge(ctx, jetstream.WithPurgeSubject(m.Subject())); err != nil {
			return err
		}
		key := strings.TrimPrefix(m.Subject(), "$KV.redrive.")
		_, err := js.Publish(ctx, "redrive.completed."+key, fmt.Appendf(nil, `{"type":"completed","key":%q}`, key))
		return err
	}), jetstream.PullMaxMessages(pullBatch))
	if err != nil {
		return err
	}
	defer reading.Stop()
	left.Wait()
	return nil
}
