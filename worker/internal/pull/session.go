package pull

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// pullExpiry is how long the server keeps a pull. It says when one ends, so
	// silence for longer means that the pull was lost.
	pullExpiry  = 3 * time.Second
	pullSilence = pullExpiry + 1500*time.Millisecond

	// settleTime lets a new pull, which a backlog fills at once, finish before it is cancelled.
	// A message that the server sends to a cancelled pull waits out the ack wait.
	settleTime = 100 * time.Millisecond
)

// ErrDisconnected is the trouble while there is no connection.
var ErrDisconnected = errors.New("not connected to NATS")

// session pulls on a core subscription, one request at a time. The client
// library's consumers would take an empty message with a Status header for a
// control message; here whatever has an ack subject is data.
type session struct {
	source  *Source
	binding *Binding
	inbox   string
	deliver func(*Delivery)
	// ended receives the end of each request.
	ended chan error

	mu sync.Mutex
	// reply names the open request, which still wants count messages and bytes bytes.
	reply        string
	count, bytes int
	requests     int
	// oversize means that the next message is larger than a request allows.
	oversize bool
	got      bool
}

// session returns nil when ctx ends, or when its stream turns out to be a new one.
func (s *Source) session(ctx context.Context, deliver func(*Delivery)) error {
	nc := s.keeper.client.NC
	p := &session{source: s, binding: s.Bound(), inbox: nc.NewInbox() + ".", deliver: deliver, ended: make(chan error, 1)}

	lost := nc.StatusChanged(nats.RECONNECTING, nats.DISCONNECTED, nats.CLOSED)
	defer nc.RemoveStatusListener(lost)
	sub, err := nc.Subscribe(p.inbox+"*", p.receive)
	if err != nil {
		return err
	}
	closed := make(chan struct{})
	sub.SetClosedHandler(func(string) { close(closed) })
	defer drain(nc, sub, closed)
	if err := sub.SetPendingLimits(-1, -1); err != nil {
		return err
	}
	silence := time.NewTimer(pullSilence)
	defer silence.Stop()
	for {
		n := s.window.await(ctx)
		if n == 0 {
			return nil
		}
		if s.outOfTouch() {
			if err := s.Bind(ctx); err != nil || s.Bound().Name != p.binding.Name {
				return err
			}
		}
		if err = p.request(n); err == nil {
			silence.Reset(pullSilence)
			err = p.await(ctx, silence, lost)
		}
		if err != nil {
			return fmt.Errorf("the consumer %s of the stream %s: %w", p.binding.Name, p.binding.Stream, err)
		}
		s.hear()
	}
}

func (p *session) request(count int) error {
	p.mu.Lock()
	p.requests++
	p.reply, p.count, p.bytes, p.got = p.inbox+strconv.Itoa(p.requests), count, prefetchBytes, false
	if p.oversize {
		p.count, p.bytes, p.oversize = 1, 1<<30, false
	}
	reply, body := p.reply, fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"expires":%d}`, p.count, p.bytes, pullExpiry)
	p.mu.Unlock()
	client := p.source.keeper.client
	return client.NC.PublishRequest(client.PullSubject(p.binding.Stream, p.binding.Name), reply, body)
}

func (p *session) await(ctx context.Context, silence *time.Timer, lost <-chan nats.Status) error {
	asked := time.Now()
	select {
	case err := <-p.ended:
		return err
	case <-lost:
		return ErrDisconnected
	case <-silence.C:
		return errors.New("no answer to a pull")
	case <-ctx.Done():
	}
	silence.Reset(settleTime - time.Since(asked))
	select {
	case err := <-p.ended:
		return err
	case <-silence.C:
		return nil
	}
}

func (p *session) receive(m *nats.Msg) {
	d, ok := parse(m)
	if !ok {
		p.status(m)
		return
	}
	d.From = p.binding
	size := d.size
	if p.source.accept(d) {
		p.deliver(d)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.count, p.bytes, p.got = p.count-1, p.bytes-size, true
	if p.count == 0 || p.bytes <= 0 {
		p.end(nil)
	}
}

func (p *session) status(m *nats.Msg) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if m.Subject != p.reply {
		return
	}
	code, description := m.Header.Get("Status"), m.Header.Get("Description")
	switch {
	case code == "408", code == "404", description == "Batch Completed":
		p.end(nil)
	case strings.Contains(description, "Exceeds MaxBytes"):
		p.oversize = !p.got
		p.end(nil)
	case code == "503":
		p.end(errors.New("it is gone or has no leader"))
	default:
		p.end(fmt.Errorf("the server says %s %s", code, description))
	}
}

// end closes the open request, once.
func (p *session) end(err error) {
	if p.reply != "" {
		p.reply = ""
		p.ended <- err
	}
}

// drain ends a subscription and returns once its handler has seen all that arrived.
func drain(nc *nats.Conn, sub *nats.Subscription, closed <-chan struct{}) {
	if !nc.IsConnected() || sub.Drain() != nil {
		_ = sub.Unsubscribe() // fails only if it is closed already
	}
	select {
	case <-closed:
		return
	case <-time.After(time.Second):
		_ = sub.Unsubscribe()
	}
	if !nc.IsClosed() {
		<-closed
	}
}
