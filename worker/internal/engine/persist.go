package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/layout"
)

// persist repeats a call to NATS until it gets an answer, or the worker's time is up.
func (s *Station) persist(what string, call func(context.Context) error) error {
	var backoff broker.Backoff
	for {
		err := call(s.Settling)
		if err == nil || isAnswer(err) {
			return err
		}
		s.log.Warn().Err(err).Msg("cannot " + what + " yet")
		if !backoff.Wait(s.Settling) {
			return err
		}
	}
}

func isAnswer(err error) bool {
	var unreadable *store.UnreadableError
	for _, answer := range []error{broker.ErrConflict, broker.ErrNotFound, store.ErrNotFound, store.ErrExists, store.ErrChanged} {
		if errors.Is(err, answer) {
			return true
		}
	}
	return broker.IsRefusal(err) || errors.As(err, &unreadable) || errors.Is(err, broker.ErrUnreadable)
}

// giveUp abandons a task after an error, which is worth a word unless another
// holder has simply taken over.
func (s *Station) giveUp(err error) next {
	if !errors.Is(err, broker.ErrConflict) && s.Settling.Err() == nil {
		s.log.Error().Err(err).Msg("a message stays in its stream and will come back")
	}
	return next{kind: abandoned}
}

// insist is persist that also outwaits a refusal, such as a full disk. It is for
// what follows a send, where giving up would send the message again and again.
func (s *Station) insist(what string, write func(context.Context) error) error {
	for {
		err := s.persist(what, write)
		if !broker.IsRefusal(err) {
			return err
		}
		if s.refused(what, err); !broker.Sleep(s.Settling, time.Second) {
			return err
		}
	}
}

// refusal is the latest write without which a message cannot go on.
type refusal struct {
	err error
	at  time.Time
}

func (s *Station) refused(what string, err error) {
	err = fmt.Errorf("NATS refuses to %s for the flow %s: %w", what, s.Flow.Name, err)
	s.lastRefusal.Store(&refusal{err, time.Now()})
	s.log.Error().Err(err).Msg("messages wait")
}

// Trouble reports a refused write until a message that met it would have tried again.
func (s *Shared) Trouble() error {
	if r := s.lastRefusal.Load(); r != nil && time.Since(r.at) < layout.AckWait+2*time.Second {
		return r.err
	}
	return nil
}
