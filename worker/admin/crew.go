package admin

import (
	"context"
	"sync"
)

// crew runs a job on entries in parallel. The first error ends its context.
type crew struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	job    func(context.Context, Entry) error
	// Members start as they are needed, and stay: a fresh stack costs more than a job.
	next   chan Entry
	vacant int
	wg     sync.WaitGroup
}

// inParallel runs job on the selected entries, oldest first and up to size at
// once. It returns when all jobs have, with the first error.
func (s *search) inParallel(ctx context.Context, size int, job func(context.Context, Entry) error) error {
	c := &crew{job: job, next: make(chan Entry), vacant: size}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	defer c.cancel(nil)
	if err := s.oldestFirst(c.ctx, c.assign); err != nil {
		c.cancel(err)
	}
	close(c.next)
	c.wg.Wait()
	return context.Cause(c.ctx)
}

func (c *crew) assign(e Entry) error {
	if c.ctx.Err() != nil {
		return c.ctx.Err()
	}
	select {
	case c.next <- e:
		return nil
	default:
	}
	if c.vacant > 0 {
		c.vacant--
		c.wg.Go(c.work)
	}
	select {
	case c.next <- e:
		return nil
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
}

func (c *crew) work() {
	for e := range c.next {
		if err := c.job(c.ctx, e); err != nil {
			c.cancel(err)
		}
	}
}
