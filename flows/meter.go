package flows

import (
	"fmt"
	"time"
)

// The limits of one run of an expression.
const (
	maxTime  = time.Second
	maxSteps = 30_000_000
	// maxHandled bounds the sum of all the values that a run copies, builds or
	// searches. It is counted, not read off the heap, so that the verdict on a
	// message does not depend on its neighbours.
	maxHandled = 128 << 20
)

const (
	// A run is heavy once its steps and bytes add up to lightWork. Until then it
	// reads no clock.
	lightWork    = 1 << 20
	workPerStep  = 64
	workPerCheck = 16 << 10
	// lightBody is the largest body that is parsed without a turn.
	lightBody = 64 << 10
)

var (
	errTime   = fmt.Errorf("ran for more than %s", maxTime)
	errSteps  = fmt.Errorf("took more than %d million steps", maxSteps/1_000_000)
	errMemory = fmt.Errorf("needs more than %d MiB of memory", maxHandled>>20)

	stopped = func() chan struct{} { c := make(chan struct{}); close(c); return c }()
)

// meter stops a run that passes a limit. It is the run's context: gojq calls Done
// before every instruction, which counts steps without a timer or a goroutine.
type meter struct {
	steps, handled int
	nextCheck      int
	// turns admits as many heavy runs of one expression as there are cores. That
	// bounds their memory together, and keeps them from using up each other's time.
	turns chan struct{}
	// held is where a turn was taken. The turn serves an evaluation's later runs
	// too, so that none of them waits with a parsed body in hand.
	held     chan struct{}
	deadline time.Time
	err      error
}

func (m *meter) start(turns chan struct{}) {
	*m = meter{turns: turns, held: m.held, nextCheck: lightWork}
}

// awaitTurn never waits while the clock runs, since that starts with a turn.
func (m *meter) awaitTurn() {
	if m.held == nil {
		m.turns <- struct{}{}
		m.held = m.turns
	}
}

func (m *meter) awaitParsing(body []byte) {
	if len(body) > lightBody {
		m.awaitTurn()
	}
}

func (m *meter) endTurn() {
	if m.held != nil {
		<-m.held
		m.held = nil
	}
}

// left is the number of bytes that the run may still handle.
func (m *meter) left() int { return maxHandled - m.handled }

func (m *meter) spend(steps, bytes int) {
	m.steps += steps
	m.handled += min(bytes, maxHandled+1)
	if work := m.steps*workPerStep + m.handled; work >= m.nextCheck && m.err == nil {
		m.nextCheck = work + workPerCheck
		m.err = m.check()
	}
}

// spendOrPanic is for work that cannot return an error. program.interpret recovers.
func (m *meter) spendOrPanic(steps, bytes int) {
	if m.spend(steps, bytes); m.err != nil {
		panic(m.err)
	}
}

func (m *meter) check() error {
	switch {
	case m.handled > maxHandled:
		return errMemory
	case m.steps > maxSteps:
		return errSteps
	case m.deadline.IsZero():
		m.awaitTurn()
		m.deadline = time.Now().Add(maxTime)
	case time.Until(m.deadline) < 0:
		return errTime
	}
	return nil
}

func (m *meter) Done() <-chan struct{} {
	if m.spend(1, 0); m.err != nil {
		return stopped
	}
	return nil
}

func (m *meter) Err() error { return m.err }

func (*meter) Deadline() (time.Time, bool) { return time.Time{}, false }

func (*meter) Value(any) any { return nil }
