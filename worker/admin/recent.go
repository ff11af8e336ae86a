package admin

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// A reading is used for freshFor, or for restFactor times as long as it took.
	// So however many watch, and however large the store, reading stays a small
	// share of the time.
	freshFor   = time.Second
	restFactor = 30
	// answerTime bounds the wait for a reading, which then goes on for later callers.
	answerTime = 8 * time.Second
)

// recent shares one reading among all who ask while it runs or is fresh.
type recent[T any] struct {
	read             func(context.Context) (T, error)
	timeout, maxRest time.Duration

	mu sync.Mutex
	// current may be running, and good is the latest that succeeded.
	current, good *reading[T]
}

type reading[T any] struct {
	began time.Time
	done  chan struct{}
	// The rest is set before done is closed.
	value      T
	err        error
	ended, due time.Time
}

func (r *recent[T]) get(ctx context.Context) (value T, err error) {
	x := r.start()
	select {
	case <-x.done:
		return x.value, x.err
	default:
	}
	select {
	case <-x.done:
		return x.value, x.err
	case <-ctx.Done():
		return value, ctx.Err()
	case <-time.After(answerTime - time.Since(x.began)):
		return value, fmt.Errorf("NATS has not answered within %v", answerTime)
	}
}

func (r *recent[T]) within(patience time.Duration) (value T, at time.Time) {
	x := r.start()
	select {
	case <-x.done:
	case <-time.After(patience - time.Since(x.began)):
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.good == nil {
		return value, at
	}
	return r.good.value, r.good.began
}

func (r *recent[T]) start() *reading[T] {
	r.mu.Lock()
	defer r.mu.Unlock()
	if x := r.current; x == nil || !x.due.IsZero() && time.Now().After(x.due) {
		r.current = &reading[T]{began: time.Now(), done: make(chan struct{})}
		go r.run(r.current)
	}
	return r.current
}

func (r *recent[T]) run(x *reading[T]) {
	defer close(x.done)
	ctx, cancel := context.WithTimeout(context.Background(), r.timeout)
	defer cancel()
	value, err := r.read(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	x.value, x.err, x.ended = value, err, time.Now()
	x.due = x.ended.Add(freshFor)
	if err == nil {
		r.good, x.due = x, x.ended.Add(min(max(restFactor*x.ended.Sub(x.began), freshFor), r.maxRest))
	}
}

// expire forgets the current reading if readings take less than quick.
func (r *recent[T]) expire(quick time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.good != nil && r.good.ended.Sub(r.good.began) < quick {
		r.current = nil
	}
}
