package receivers

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// inbox makes requests. nats.go's own take the first reply, which is the PubAck
// when a stream captures the subject; these wait for the service's.
type inbox struct {
	nc     *nats.Conn
	prefix string

	mu      sync.Mutex
	sub     *nats.Subscription
	last    uint64
	waiting map[string]*question
}

type question struct {
	reply    chan *nats.Msg
	captured atomic.Bool
}

var errOnlyCaptured = fmt.Errorf("a stream captured the message, but no service replied: %w", context.DeadlineExceeded)

func newInbox(nc *nats.Conn) *inbox {
	return &inbox{nc: nc, waiting: make(map[string]*question)}
}

func (in *inbox) request(ctx context.Context, msg *nats.Msg, timeout time.Duration) (_ *nats.Msg, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	q := &question{reply: make(chan *nats.Msg, 1)}
	if msg.Reply, err = in.expect(q); err != nil {
		return nil, err
	}
	defer in.forget(msg.Reply)
	if err := in.nc.PublishMsg(msg); err != nil {
		return nil, err
	}
	return q.await(ctx, timeout)
}

func (q *question) await(ctx context.Context, timeout time.Duration) (*nats.Msg, error) {
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	select {
	case reply := <-q.reply:
		if isNoResponders(reply) {
			return nil, nats.ErrNoResponders
		}
		return reply, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-timer.C:
		if q.captured.Load() {
			return nil, errOnlyCaptured
		}
		return nil, context.DeadlineExceeded
	}
}

func (in *inbox) expect(q *question) (subject string, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.sub.IsValid() {
		in.prefix = in.nc.NewInbox() + "."
		if in.sub, err = in.nc.Subscribe(in.prefix+"*", in.receive); err != nil {
			return "", err
		}
		// Replies are bounded by the running attempts, and a dropped one means a repeat.
		_ = in.sub.SetPendingLimits(-1, -1)
	}
	in.last++
	subject = in.prefix + strconv.FormatUint(in.last, 36)
	in.waiting[subject] = q
	return subject, nil
}

func (in *inbox) forget(subject string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	delete(in.waiting, subject)
}

func (in *inbox) receive(reply *nats.Msg) {
	in.mu.Lock()
	q := in.waiting[reply.Subject]
	in.mu.Unlock()
	switch {
	case q == nil:
	case isPubAck(reply):
		q.captured.Store(true)
	default:
		select {
		case q.reply <- reply:
		default: // the first reply counts
		}
	}
}

func (in *inbox) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.sub != nil {
		_ = in.sub.Unsubscribe()
	}
}

func isNoResponders(reply *nats.Msg) bool {
	return len(reply.Data) == 0 && reply.Header.Get("Status") == "503"
}

// isPubAck recognizes a stream's answer, positive or not: no headers, and a JSON
// object with a stream, a sequence, and no field that the server does not write.
func isPubAck(reply *nats.Msg) bool {
	opening := bytes.HasPrefix(reply.Data, []byte(`{"stream":`)) || bytes.HasPrefix(reply.Data, []byte(`{"error":{`))
	var ack map[string]json.RawMessage
	if len(reply.Header) > 0 || !opening || json.Unmarshal(reply.Data, &ack) != nil {
		return false
	}
	for field := range ack {
		if !isAnyOf(field, "stream", "seq", "domain", "duplicate", "val", "batch", "count", "error") {
			return false
		}
	}
	return ack["stream"] != nil && ack["seq"] != nil
}
