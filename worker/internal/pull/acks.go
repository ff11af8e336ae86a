package pull

import (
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
	mu      sync.Mutex
	waiting []*Delivery
	timer   *time.Timer
	closed  bool
}

// Ack removes the message from the consumer.
func (d *Delivery) Ack() {
	s := d.source
	d.vacate()
	s.outbox.mu.Lock()
	s.outbox.waiting = append(s.outbox.waiting, d)
	n := len(s.outbox.waiting)
	idle := s.window.Held() == 0
	if n == 1 && !idle {
		s.flushAfter(ackDelay)
	}
	s.outbox.mu.Unlock()
	if idle || n%ackBatch == 0 {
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
	waiting, sent := s.outbox.waiting, 0
	for sent < len(waiting) && s.keeper.client.NC.Publish(waiting[sent].Reply, ackBody) == nil {
		sent++
	}
	s.release(waiting[:sent]...)
	left := copy(waiting, waiting[sent:])
	clear(waiting[left:])
	if s.outbox.waiting = waiting[:left]; left > 0 {
		s.flushAfter(ackRetry)
	}
}

// closeOutbox makes a last try.
func (s *Source) closeOutbox() {
	s.outbox.mu.Lock()
	s.outbox.closed = true
	if s.outbox.timer != nil {
		s.outbox.timer.Stop()
	}
	s.outbox.mu.Unlock()
	s.flush()
}
