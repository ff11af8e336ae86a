package engine

import (
	"fmt"
	"sync"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
)

const (
	// suspectAfter lost holders, a message is watched. One crash proves nothing:
	// it takes every message in the process with it.
	suspectAfter = 2
	// maxStrikes watched attempts that never return escalate a message.
	maxStrikes = 2
)

// crashGuard finds the message that keeps killing the process through a handler.
// Suspects run one at a time, each with a strike written first and wiped after.
// One that has a strike runs with no other handler beside it, so that the last
// strike cannot be a neighbour's fault.
type crashGuard struct {
	suspects sync.Mutex
	handlers sync.RWMutex
}

// watch precedes a send, and the function that it returns follows it.
func (s *Station) watch(t *task) (func(), error) {
	g := &s.guard
	if !s.Receiver.Handler {
		return func() {}, nil
	}
	if t.lost < suspectAfter && t.memo.Strikes == 0 {
		g.handlers.RLock()
		return g.handlers.RUnlock, nil
	}
	company := g.handlers.RLocker()
	if t.memo.Strikes > 0 {
		company = &g.handlers
	}
	g.suspects.Lock()
	company.Lock()
	leave := func() {
		company.Unlock()
		g.suspects.Unlock()
	}
	err := s.Pulling.Err()
	if err == nil {
		t.memo.Strikes++
		err = t.remember(t.memo)
	}
	if err != nil {
		leave()
		return nil, err
	}
	return func() {
		// Wipe the strike before the next suspect runs and kills the process.
		defer leave()
		t.memo.Strikes = 0
		if err := t.remember(t.memo); err != nil {
			s.log.Warn().Err(err).Str("id", t.key.ID).Msg("cannot clear a message of causing a crash")
		}
	}, nil
}

func crashed(t *task) failure {
	return failure{Reason: flows.ReasonCrash, Attempt: store.Attempt{
		Attempt: t.attempt, At: time.Now().UTC(),
		Error: fmt.Sprintf("the process died %d times while it handled this message, the last time with no other running", t.memo.Strikes),
	}}
}
