package pull

import (
	"slices"
	"sync"
	"time"
)

// Acks leave in batches. One at a time, each would cost the worker and the
// server a system call, which is a tenth of a fast delivery.
const (
	ackBatch = 128
	ackDelay = 2 * time.Millisecond
	// ackRetry spaces the tries while the connection is down.
	ackRetry = 100 * time.Millisecond
)

// outbox holds a source's finished deliveries until their acks are sent. They
// stay held meanwhile, so a redelivery of one is dropped.
type outbox struct {
	mu   sync.Mutex
	line line
	// fresh counts the deliveries that were settled since the last flush.
	fresh  int
	timer  *time.Timer
	closed bool
}

// Ack removes the message from the consumer.
func (d *Delivery) Ack() {
	d.vacate()
	d.source.settle(d, acked)
}

func (s *Source) enter(d *Delivery) {
	s.outbox.mu.Lock()
	defer s.outbox.mu.Unlock()
	s.outbox.line.enter(d)
}

func (s *Source) settle(d *Delivery, as fate) {
	s.outbox.mu.Lock()
	s.outbox.line.settle(d, as)
	s.outbox.fresh++
	now := s.outbox.fresh == ackBatch || s.window.Held() == 0
	if s.outbox.fresh == 1 && !now {
		s.flushAfter(ackDelay)
	}
	s.outbox.mu.Unlock()
	if now {
		s.flush()
	}
}

// flushAfter is called with the outbox locked.
func (s *Source) flushAfter(d time.Duration) {
	switch {
	case s.outbox.closed:
	case s.outbox.timer == nil:
		s.outbox.timer = time.AfterFunc(d, s.flush)
	default:
		s.outbox.timer.Reset(d)
	}
}

func (s *Source) flush() {
	s.outbox.mu.Lock()
	defer s.outbox.mu.Unlock()
	s.outbox.fresh = 0
	l, sent := &s.outbox.line, 0
	if l.advance(time.Now()) {
		s.flushAfter(ackDelay)
	}
	for sent < len(l.ready) && s.keeper.client.NC.Publish(l.ready[sent].Reply, ackBody) == nil {
		sent++
	}
	s.release(l.ready[:sent]...)
	if l.ready = slices.Delete(l.ready, 0, sent); len(l.ready) > 0 {
		s.flushAfter(ackRetry)
	}
}

// closeOutbox makes a last try.
func (s *Source) closeOutbox() {
	s.outbox.mu.Lock()
	s.outbox.closed = true
	s.outbox.line.dissolve()
	if s.outbox.timer != nil {
		s.outbox.timer.Stop()
	}
	s.outbox.mu.Unlock()
	s.flush()
}
