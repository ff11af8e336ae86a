package admin

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

const (
	// pollEvery spaces the looks at a redrive whose event has not come. Events
	// are heard at most once, and a ticket that lapses has none.
	pollEvery = 2 * time.Second
	maxIssues = 3
)

// ticket follows the redrive of one entry from the request to its result.
type ticket struct {
	*retry
	entry   Entry
	request *nats.Msg
	// sequence is zero if someone else had queued the same request.
	sequence uint64
	issues   int
}

func (t *ticket) run(ctx context.Context) (Result, error) {
	e := t.entry
	t.request = queue.Redrive{Key: e.Key, Bucket: e.Bucket, Redrives: e.Redrives}.Msg(t.admin.names)
	if t.options.NoWait {
		return e.result(Queued, ""), t.issue(ctx)
	}
	heard, err := t.results.expect(e)
	if err != nil {
		return Result{}, err
	}
	defer t.results.forget(e)
	if err := t.issue(ctx); err != nil {
		return Result{}, err
	}
	for {
		select {
		case event := <-heard:
			return t.resultOf(event), nil
		case <-ctx.Done():
			t.withdraw(ctx)
			return Result{}, ctx.Err()
		case <-time.After(pollEvery/2 + rand.N(pollEvery)):
			if result, done := t.poll(ctx); done {
				return result, nil
			}
		}
	}
}

// issue publishes the request, through an election if need be. The publish
// itself is not cancelled, so that its sequence is known to withdraw.
func (t *ticket) issue(ctx context.Context) (err error) {
	t.issues++
	for backoff, giveUp := (broker.Backoff{}), time.Now().Add(patience); ; {
		t.sequence, err = t.admin.client.Publish(context.WithoutCancel(ctx), t.request)
		if err == nil || broker.IsSubjectFull(err) {
			return nil
		}
		if broker.IsRefusal(err) || time.Now().After(giveUp) || !backoff.Wait(ctx) {
			return fmt.Errorf("queue the redrive of %s: %w", t.entry.Key, err)
		}
	}
}

// withdraw takes the request back, unless its attempt has begun: the ticket is
// then what an acknowledgment wakes. It reports false if its own ticket stays.
func (t *ticket) withdraw(ctx context.Context) bool {
	if t.sequence == 0 {
		return true
	}
	ctx = context.WithoutCancel(ctx)
	// The claim keeps workers out meanwhile, and so does a server that refuses claims.
	a, claim := t.admin, t.admin.state.Claim(t.entry.Key)
	if err := claim.Hold(ctx); err != nil && !broker.IsRefusal(err) {
		return false
	}
	defer claim.Release(ctx) //nolint:errcheck // it expires otherwise
	wait, err := state.Load[state.Wait](ctx, a.state, state.WaitKey(t.entry.Key))
	return err == nil && wait.Revision == 0 && a.client.Delete(ctx, a.names.TicketStream(), t.sequence) == nil
}

func (t *ticket) resultOf(event *Event) Result {
	switch event.Type {
	case flows.Completed:
		return t.success()
	case flows.Waiting:
		return t.entry.result(Waiting, "")
	case flows.Discarded:
		return t.entry.result(Gone, "")
	}
	return t.failure(event.Error, event.Reason)
}

// success is Queued for an entry without a receiver, whose redrive only picks one.
func (t *ticket) success() Result {
	if t.entry.Receiver == store.NoReceiver {
		return t.entry.result(Queued, "")
	}
	return t.entry.result(Delivered, "")
}

func (t *ticket) failure(text string, reason flows.Reason) Result {
	result := t.entry.result(Failed, text)
	result.Reason = reason
	return result
}

// poll asks NATS what became of the redrive. After an error the next poll asks
// again; watchRoster ends the run if NATS stays away.
func (t *ticket) poll(ctx context.Context) (result Result, done bool) {
	a, e := t.admin, t.entry
	// The ticket is read first: a worker lets go of it after writing the outcome.
	_, err := a.client.Last(ctx, a.names.TicketStream(), t.request.Subject)
	if err == nil {
		return t.pollQueued(ctx)
	}
	if !errors.Is(err, broker.ErrNotFound) {
		return Result{}, false
	}
	now, err := a.store(e.Bucket).Get(ctx, e.Key)
	if u, ok := errors.AsType[*store.UnreadableError](err); ok {
		return unreadableResult(u), true
	}
	switch {
	case errors.Is(err, store.ErrNotFound), isMissing(err):
		if _, err := a.client.Last(ctx, a.names.EventStream(flows.Completed), a.names.Event(flows.Completed, e.Key)); err == nil {
			return t.success(), true
		}
		return e.result(Gone, ""), true
	case err != nil:
		return Result{}, false
	case now.Redrives > e.Redrives:
		return t.failure(now.Error, now.Reason), true
	case t.issues >= maxIssues:
		return e.result(Skipped, "the workers dropped the request; see their log"), true
	}
	// Whoever had queued the request has taken it back.
	_ = t.issue(ctx)
	return Result{}, false
}

func (t *ticket) pollQueued(ctx context.Context) (result Result, done bool) {
	e := t.entry
	if wait, _ := t.admin.wait(ctx, e.Key); wait != nil {
		return e.result(Waiting, ""), true
	}
	if why := t.obstacle(ctx, e.Key); why != "" && ctx.Err() == nil {
		if !t.withdraw(ctx) {
			return e.result(Queued, ""), true
		}
		return e.result(Skipped, why), true
	}
	t.noticeOutage(e.Key)
	return Result{}, false
}
