package admin

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

const shareEvery = 500 * time.Millisecond

// running is an operation of this process.
type running struct {
	ops    *Operations
	cancel context.CancelFunc

	mu sync.Mutex
	op Operation
}

func (r *running) run(ctx context.Context, o Order) {
	var sharer sync.WaitGroup
	sharer.Go(func() {
		for broker.Sleep(ctx, shareEvery) {
			_ = r.share(ctx) // the next makes up for it
		}
	})
	err := r.act(ctx, o)
	stopped := ctx.Err() != nil
	r.cancel()
	sharer.Wait()
	r.ops.ended()
	r.edit(func(op *Operation) {
		switch op.Phase = PhaseFinished; {
		case err != nil && stopped:
			op.Phase = PhaseStopped
		case err != nil:
			op.Phase, op.Error = PhaseFailed, err.Error()
		}
	})
	if r.share(context.WithoutCancel(ctx)) == nil {
		r.ops.mu.Lock()
		defer r.ops.mu.Unlock()
		delete(r.ops.local, r.snapshot().ID)
	}
}

func (r *running) act(ctx context.Context, o Order) (err error) {
	switch o.Action {
	case ActionRedrive:
		notice := func(text string) { r.edit(func(op *Operation) { op.Notice = text }) }
		_, err = r.ops.admin.Retry(ctx, o.Selection, RetryOptions{Rate: o.Rate, Result: r.count, Notice: notice})
	case ActionDiscard:
		_, err = r.ops.admin.Discard(ctx, o.Selection, r.count)
	default:
		err = inputErrorf("%.100q is not an action", o.Action)
	}
	return err
}

func (r *running) count(result Result) {
	r.edit(func(op *Operation) {
		op.Totals[result.Outcome]++
		stays := result.Outcome == Failed || result.Outcome == Skipped || result.Outcome == Unreadable
		if stays && len(op.Problems) < problemsKept {
			result.Error = fmt.Sprintf("%.300s", result.Error)
			op.Problems = append(op.Problems, result)
		}
	})
}

func (r *running) edit(change func(*Operation)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.op)
	r.op.Updated = time.Now().UTC()
}

func (r *running) snapshot() Operation {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.op.clone()
}

func (r *running) stop() {
	r.edit(func(op *Operation) { op.Stopping = op.Phase == PhaseRunning })
	r.cancel()
}

// share writes the progress, and obeys a stop that another process wrote.
func (r *running) share(ctx context.Context) error {
	for {
		record, err := state.Load[Operation](ctx, r.ops.admin.state, operationKey(r.snapshot().ID))
		if err != nil {
			return err
		}
		if record.Value.Stopping {
			r.stop()
		}
		record.Value = r.snapshot()
		record.Value.Updated = time.Now().UTC()
		if err := record.SaveFor(ctx, operationLife); !isConflict(err) {
			return err
		}
	}
}

func isConflict(err error) bool { return errors.Is(err, broker.ErrConflict) }
