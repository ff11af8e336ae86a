package engine

import (
	"context"
	"errors"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/queue"
)

// resolve fetches a message that travels as a pointer, and reports false if the
// task cannot go on.
func (s *Station) resolve(q *queue.Queue, m *queue.Message) (next, bool) {
	if m.Object == "" {
		return next{}, true
	}
	err := s.persist("read a large message", func(ctx context.Context) error { return q.Resolve(ctx, m) })
	switch {
	case err == nil:
		return next{}, true
	case !errors.Is(err, store.ErrNotFound):
		return s.giveUp(err), false
	}
	// Redrive removes the object only after the ack, which a failover can lose.
	s.log.Warn().Str("id", m.ID).Str("object", m.Object).Msg("a large message's object is gone: it was finished before, or removed by hand")
	return next{kind: completed}, false
}

// unpark removes the object of a finished message.
func (s *Station) unpark(q *queue.Queue, m *queue.Message) {
	if m.Object == "" {
		return
	}
	if err := s.persist("remove a large message", func(ctx context.Context) error { return q.Objects.Remove(ctx, m.Object) }); err != nil {
		s.log.Warn().Err(err).Str("object", m.Object).Msg("a finished message's object is left behind")
	}
}
