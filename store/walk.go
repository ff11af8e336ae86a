package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// walk reads a stream's records in order, until it has caught up with the writers.
type walk struct {
	stream *stream
	filter string
	// after is the last sequence that was handed on.
	after uint64
	// end is a sequence that the walk must prove to have passed.
	end         uint64
	headersOnly bool
	progress    func(read, total int)
	read        int
}

// walkTries bounds the cursors in a row that may fail without giving a record.
const walkTries = 3

// run replaces a cursor that is lost, as happens at a leader change or under a
// visitor that takes minutes.
func (w *walk) run(ctx context.Context, visit func(record) error) error {
	for failures := 0; ; {
		before := w.after
		visitErr, err := w.drain(ctx, visit)
		if visitErr != nil {
			return visitErr
		}
		if err == nil {
			err = w.proveEnd(ctx)
		}
		if err == nil {
			return nil
		}
		if failures++; w.after > before {
			failures = 0
		}
		if failures == walkTries || !pause(ctx, time.Duration(failures)*250*time.Millisecond) {
			return fmt.Errorf("the scan of %s was cut off after revision %d: %w", w.stream.name, w.after, errors.Join(ctx.Err(), err))
		}
	}
}

// toEnd is run without the records behind end.
func (w *walk) toEnd(ctx context.Context, visit func(record) error) error {
	err := w.run(ctx, func(r record) error {
		if r.sequence > w.end {
			return ErrStop
		}
		return visit(r)
	})
	if errors.Is(err, ErrStop) {
		return nil
	}
	return err
}

func (w *walk) drain(ctx context.Context, visit func(record) error) (visitErr, err error) {
	c, err := w.stream.openCursor(ctx, w.filter, w.after, w.headersOnly)
	if err != nil {
		return nil, err
	}
	defer c.close()
	total := w.read + c.pending
	for more := c.pending > 0; more; {
		var batch []record
		if batch, more, err = c.next(ctx); err != nil {
			return nil, err
		}
		for _, r := range batch {
			if err := visit(r); err != nil {
				return err, nil
			}
			w.after = r.sequence
		}
		if w.read += len(batch); w.progress != nil {
			w.progress(min(w.read, total), total)
		}
	}
	return nil, nil
}

// proveEnd asks the leader, because the cursor may have read a replica that lags.
func (w *walk) proveEnd(ctx context.Context) error {
	if w.after >= w.end {
		return nil
	}
	r, err := w.stream.next(ctx, w.filter, w.after)
	switch {
	case errors.Is(err, ErrNotFound):
		return nil
	case err == nil && r.sequence <= w.end:
		return fmt.Errorf("revision %d was not delivered", r.sequence)
	}
	return err
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
