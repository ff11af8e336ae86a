package admin

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

const (
	maxRunning = 8
	// operationLife is how long an operation can be looked up after its end.
	operationLife = time.Hour
	// operationSilence is when the process that ran one is taken for dead.
	operationSilence = 30 * time.Second
	problemsKept     = 20
)

// ErrTooManyOperations says that an operation must wait for others to end.
var ErrTooManyOperations = errors.New("too many redrives and discards are running; wait for one to end, or stop it")

// Operations runs operations in this process. Their progress is in NATS, so any
// process can follow and stop them.
type Operations struct {
	admin *Admin
	// ended is called before an operation is seen to have ended.
	ended  func()
	ctx    context.Context
	cancel context.CancelFunc
	wg     sync.WaitGroup

	mu sync.Mutex
	// local holds those that NATS does not know the end of. With it a discard can
	// be followed on a full disk.
	local map[string]*running
}

// Operations returns a runner, which must be closed. It calls ended after each.
func (a *Admin) Operations(ended func()) *Operations {
	ctx, cancel := context.WithCancel(context.Background())
	return &Operations{admin: a, ended: ended, ctx: ctx, cancel: cancel, local: map[string]*running{}}
}

// Close stops the running operations and waits for them.
func (ops *Operations) Close() {
	ops.mu.Lock()
	ops.cancel()
	ops.mu.Unlock()
	ops.wg.Wait()
}

// Start checks the selection and returns while the operation runs.
func (ops *Operations) Start(ctx context.Context, o Order) (Operation, error) {
	o.Selection.Detail = store.Summary
	if _, err := ops.admin.search(ctx, o.Selection); err != nil {
		return Operation{}, err
	}
	now := time.Now().UTC()
	r := &running{ops: ops, op: Operation{
		ID: strings.ToLower(rand.Text()), Action: o.Action, Phase: PhaseRunning, Expected: o.Expected,
		Totals: Totals{}, Problems: []Result{}, Started: now, Updated: now,
	}}
	life, err := ops.admit(r)
	if err != nil {
		return Operation{}, err
	}
	_ = r.share(ctx) // tried again while it runs
	go func() {
		defer ops.wg.Done()
		r.run(life, o)
	}()
	return r.snapshot(), nil
}

func (ops *Operations) admit(r *running) (life context.Context, err error) {
	ops.mu.Lock()
	defer ops.mu.Unlock()
	active := 0
	for id, other := range ops.local {
		if op := other.snapshot(); op.Phase == PhaseRunning {
			active++
		} else if time.Since(op.Updated) > operationLife {
			delete(ops.local, id)
		}
	}
	if active >= maxRunning {
		return nil, ErrTooManyOperations
	}
	if ops.ctx.Err() != nil {
		return nil, errors.New("the replica is stopping")
	}
	life, r.cancel = context.WithCancel(ops.ctx)
	ops.local[r.op.ID] = r
	ops.wg.Add(1)
	return life, nil
}

// Get gives an operation of any process, or fails with *UnknownError.
func (ops *Operations) Get(ctx context.Context, id string) (Operation, error) {
	if r := ops.find(id); r != nil {
		return r.snapshot(), nil
	}
	record, err := ops.load(ctx, id)
	if err != nil {
		return Operation{}, err
	}
	op := record.Value
	if op.Phase == PhaseRunning && time.Since(op.Updated) > operationSilence {
		op.Phase, op.Error = PhaseFailed, "the replica that ran it is gone; the remaining entries are still stored"
	}
	return op, nil
}

// Stop asks an operation of any process to end. Redrives under way finish.
func (ops *Operations) Stop(ctx context.Context, id string) (Operation, error) {
	if r := ops.find(id); r != nil {
		r.stop()
		return r.snapshot(), nil
	}
	for {
		record, err := ops.load(ctx, id)
		if err == nil && record.Value.Phase == PhaseRunning {
			record.Value.Stopping = true
			err = record.SaveFor(ctx, operationLife)
		}
		if err == nil {
			return ops.Get(ctx, id)
		} else if !isConflict(err) {
			return Operation{}, err
		}
	}
}

func (ops *Operations) find(id string) *running {
	ops.mu.Lock()
	defer ops.mu.Unlock()
	return ops.local[id]
}

func (ops *Operations) load(ctx context.Context, id string) (*state.Record[Operation], error) {
	if store.ValidPart(id) {
		if record, err := state.Load[Operation](ctx, ops.admin.state, operationKey(id)); err != nil || record.Revision != 0 {
			return record, err
		}
	}
	return nil, &UnknownError{Kind: "operation", Name: id}
}

func operationKey(id string) string { return "operation." + id }
