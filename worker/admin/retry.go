package admin

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// RetryOptions shapes a Retry.
type RetryOptions struct {
	// Rate bounds the redrives that start per second. Zero is no bound.
	Rate float64
	// NoWait queues the redrives and returns without their results. Once queued,
	// they cannot be stopped except by a pause.
	NoWait bool
	// Result, if set, gets every result, one at a time. It replaces the
	// selection's Unreadable.
	Result func(Result)
	// Notice, if set, is told once of each outage that redrives wait for.
	Notice func(text string)
}

const (
	// window bounds the redrives that are queued but not finished.
	window    = 1024
	minWindow = 64
	// rollCallEvery is how often Retry looks whether it is waiting in vain.
	rollCallEvery = 2 * time.Second
	// restartTime is how long a receiver may be without a replica, and patience
	// how long NATS may be away.
	restartTime = 15 * time.Second
	patience    = 30 * time.Second
)

// Retry has the workers redrive the selected entries, each once, and waits for
// the results. Entries that no live replica can send, or whose flow is paused,
// are skipped. A cancellation takes back the redrives that have not started.
// The totals are right also after an error or a cancellation.
func (a *Admin) Retry(ctx context.Context, sel Selection, o RetryOptions) (Totals, error) {
	run := &retry{admin: a, options: o, report: newReporter(o.Result), results: newListener(a)}
	defer run.results.close()
	if o.Rate < 0 {
		return run.report.totals, inputErrorf("the rate is %v: want a positive number", o.Rate)
	}
	sel.Detail, sel.Unreadable = store.Summary, run.report.unreadable
	s, err := a.search(ctx, sel)
	if err == nil {
		err = run.callRoll(ctx)
	}
	if err != nil {
		return run.report.totals, err
	}
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	watcher.Go(func() { fail(run.watchRoster(ctx)) })
	return run.report.totals, s.inParallel(ctx, run.pace(), run.redrive)
}

type retry struct {
	admin   *Admin
	options RetryOptions
	report  *reporter
	results *listener
	limiter *rate.Limiter
	roster  atomic.Pointer[watched]
	noticed sync.Map
}

// watched is a roster that remembers when each state.Pair last had a replica.
type watched struct {
	*roster
	served map[string]time.Time
}

// pace sets the rate and returns the window. Under a rate it is small, so that
// a receiver which stalls and recovers does not get a burst.
func (r *retry) pace() int {
	if r.options.Rate == 0 {
		return window
	}
	r.limiter = rate.NewLimiter(rate.Limit(r.options.Rate), 1)
	return int(min(max(r.options.Rate, minWindow), window))
}

func (r *retry) callRoll(ctx context.Context) error {
	roster, err := r.admin.roster(ctx)
	if err != nil {
		return err
	}
	next := &watched{roster: roster, served: map[string]time.Time{}}
	if previous := r.roster.Load(); previous != nil {
		maps.Copy(next.served, previous.served)
	}
	for _, replica := range roster.replicas {
		for pair := range replica.Running {
			next.served[pair] = time.Now()
		}
	}
	r.roster.Store(next)
	return nil
}

// watchRoster keeps the roster fresh, and ends the run if NATS stays away.
func (r *retry) watchRoster(ctx context.Context) error {
	for heard := time.Now(); broker.Sleep(ctx, rollCallEvery); {
		if err := r.callRoll(ctx); err == nil {
			heard = time.Now()
		} else if time.Since(heard) > patience {
			return fmt.Errorf("lost NATS: %w", err)
		}
	}
	return ctx.Err()
}

func (r *retry) redrive(ctx context.Context, e Entry) error {
	why := r.obstacle(ctx, e.Key)
	if why == "" && r.limiter != nil && broker.Sleep(ctx, r.limiter.Reserve().Delay()) {
		why = r.obstacle(ctx, e.Key)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if why != "" {
		r.report.add(e.result(Skipped, why))
		return nil
	}
	r.noticeOutage(e.Key)
	t := &ticket{retry: r, entry: e}
	result, err := t.run(ctx)
	if err == nil {
		r.report.add(result)
	}
	return err
}

// obstacle rides out a restart: a receiver that had a replica earlier in this
// run gets some time to have one again.
func (r *retry) obstacle(ctx context.Context, k store.Key) string {
	for {
		roster := r.roster.Load()
		why := roster.obstacle(k)
		if why == "" || roster.paused(k.Flow) || time.Since(roster.served[state.Pair(k.Flow, k.Receiver)]) > restartTime ||
			!broker.Sleep(ctx, rollCallEvery/4) {
			return why
		}
	}
}

func (r *retry) noticeOutage(k store.Key) {
	pair := state.Pair(k.Flow, k.Receiver)
	if _, out := r.roster.Load().switches.Outages[pair]; !out || r.options.Notice == nil {
		return
	}
	if _, told := r.noticed.LoadOrStore(pair, true); !told {
		r.report.mu.Lock()
		defer r.report.mu.Unlock()
		r.options.Notice(fmt.Sprintf("the receiver %s of the flow %s is in an outage; redrives wait until a probe succeeds", k.Receiver, k.Flow))
	}
}
