package receivers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"
)

// handlerGrace is how long a handler may take to notice that its context ended.
// Nothing can stop one that ignores it; it is left running and its result dropped.
const handlerGrace = 250 * time.Millisecond

var (
	errAbandoned = errors.New("the handler did not return")
	errGoexit    = errors.New("the handler called runtime.Goexit")
)

// handlerCall runs a handler on a goroutine of its own, so that neither a hang
// nor runtime.Goexit can take the caller with it.
type handlerCall struct {
	message Message
	ctx     lazyContext
	end     ending
}

// ending is how a handler ended. It keeps only the text of the handler's error,
// whose methods are the user's code too and may panic.
type ending struct {
	err                 error
	deferred, permanent bool
	delay               time.Duration
	// stack is set after a panic or runtime.Goexit.
	stack []byte
	// late says that the context had ended.
	late bool
}

// waiter is reused between calls, except after one that was abandoned.
type waiter struct {
	returned chan struct{}
	timer    *time.Timer
}

var waiters = sync.Pool{New: func() any {
	return &waiter{returned: make(chan struct{}, 1), timer: time.NewTimer(time.Hour)}
}}

func (c *handlerCall) run(ctx context.Context, timeout time.Duration, handle Handler) ending {
	if err := ctx.Err(); err != nil {
		return ending{err: err, late: true}
	}
	c.ctx.parent, c.ctx.deadline = ctx, time.Now().Add(timeout)
	w := waiters.Get().(*waiter)
	go c.invoke(handle, w.returned)
	if !w.await(ctx.Done(), timeout) && !w.await(nil, handlerGrace) {
		return ending{err: errAbandoned, late: true}
	}
	waiters.Put(w)
	return c.end
}

func (w *waiter) await(interrupted <-chan struct{}, limit time.Duration) (returned bool) {
	w.timer.Reset(limit)
	select {
	case <-w.returned:
		returned = true
	case <-interrupted:
	case <-w.timer.C:
	}
	w.timer.Stop()
	return returned
}

func (c *handlerCall) invoke(handle Handler, returned chan<- struct{}) {
	finished := false
	defer func() {
		if !finished {
			c.end = crashed(recover())
		}
		c.ctx.end()
		returned <- struct{}{}
	}()
	if err := handle(&c.ctx, &c.message); err != nil {
		c.end = failed(err)
		c.end.late = c.ctx.parent.Err() != nil || !time.Now().Before(c.ctx.deadline)
	}
	finished = true
}

func failed(err error) ending {
	_, permanent := errors.AsType[permanentError](err)
	delayed, _ := errors.AsType[delayedError](err)
	return ending{
		err: errors.New(cmp.Or(err.Error(), "the handler failed")), permanent: permanent, delay: delayed.delay,
		deferred: errors.Is(err, ErrDeferred),
	}
}

func crashed(panicked any) ending {
	if panicked == nil {
		return ending{err: errGoexit, stack: debug.Stack()}
	}
	return ending{err: fmt.Errorf("panic: %v", panicked), stack: debug.Stack()}
}

// lazyContext is context.WithDeadline, made only when a handler looks at it: it
// would cost a short handler more than all the rest of its call.
type lazyContext struct {
	parent   context.Context
	deadline time.Time

	mu     sync.Mutex
	made   context.Context
	cancel context.CancelFunc
	ended  bool
}

func (c *lazyContext) get() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.made == nil {
		c.made, c.cancel = context.WithDeadline(c.parent, c.deadline)
		if c.ended {
			c.cancel()
		}
	}
	return c.made
}

func (c *lazyContext) end() {
	c.mu.Lock()
	c.ended = true
	cancel := c.cancel
	c.mu.Unlock()
	if cancel != nil {
		cancel()
	}
}

func (c *lazyContext) Deadline() (time.Time, bool) { return c.get().Deadline() }
func (c *lazyContext) Done() <-chan struct{}       { return c.get().Done() }
func (c *lazyContext) Err() error                  { return c.get().Err() }
func (c *lazyContext) Value(key any) any           { return c.get().Value(key) }
