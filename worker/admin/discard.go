package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/events"
	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

const discardsAtOnce = 64

// Discard removes the selected entries, publishes an event for each and releases
// their order keys. A redrive under way cannot bring one back. An unreadable
// value is removed only if the IDs name it. each, if set, gets every result,
// one at a time; it replaces the selection's Unreadable. The totals are right
// also after an error or a cancellation.
func (a *Admin) Discard(ctx context.Context, sel Selection, each func(Result)) (Totals, error) {
	report := newReporter(each)
	sel.Detail, sel.Unreadable = store.Summary, report.unreadable
	s, err := a.search(ctx, sel)
	if err != nil {
		return report.totals, err
	}
	for _, u := range s.namedUnreadable {
		if err := a.discardUnreadable(ctx, s.catalog, u); err != nil {
			return report.totals, err
		}
		report.add(Result{Key: u.Key, Bucket: u.Bucket, Outcome: Discarded})
	}
	s.namedUnreadable = nil
	return report.totals, s.inParallel(ctx, discardsAtOnce, func(ctx context.Context, e Entry) error {
		// A cancellation must not come between the removal and its event.
		ctx = context.WithoutCancel(ctx)
		flow, _ := s.flow(e.Flow)
		result, err := a.remove(ctx, &e, slices.Contains(flow.Notifies, flows.Discarded))
		if err != nil {
			return fmt.Errorf("discard %s: %w", e.Key, err)
		}
		if report.add(result); result.Outcome != Discarded {
			return nil
		}
		return a.announce(ctx, flow, e)
	})
}

// remove deletes whichever revision is there. With whole, it leaves in e the
// entry with its payload, for a notification.
func (a *Admin) remove(ctx context.Context, e *Entry, whole bool) (Result, error) {
	s := a.store(e.Bucket)
	for stale := whole; ; stale = true {
		if stale {
			current, err := s.Get(ctx, e.Key)
			if u, ok := errors.AsType[*store.UnreadableError](err); ok {
				return unreadableResult(u), nil
			} else if errors.Is(err, store.ErrNotFound) {
				return e.result(Gone, ""), nil
			} else if err != nil {
				return Result{}, err
			}
			e.Entry = current
		}
		if err := s.Delete(ctx, e.Entry); !errors.Is(err, store.ErrChanged) {
			return e.result(Discarded, ""), err
		}
	}
}

func (a *Admin) discardUnreadable(ctx context.Context, c *catalog, u *store.UnreadableError) error {
	k, err := store.ParseKey(u.Key)
	if err == nil {
		err = a.store(u.Bucket).DeleteUnreadable(ctx, u)
	}
	if err != nil {
		return fmt.Errorf("discard %s: %w", u.Key, err)
	}
	flow, _ := c.flow(k.Flow)
	return a.announce(ctx, flow, Entry{&store.Entry{Key: k}, u.Bucket})
}

func (a *Admin) announce(ctx context.Context, flow state.Flow, e Entry) error {
	objects := a.store(e.Bucket).Objects()
	if flow.Dispatched && slices.Contains(flow.To, e.Receiver) {
		q := queue.Queue{Queue: a.names.Queue(e.Flow), Client: a.client, Objects: objects}
		// A key that misses this is released when its lane next looks.
		_ = q.Wake(ctx, e.Receiver, e.OrderKey)
	}
	event := events.Of(flows.Discarded, e.Bucket, e.Entry)
	if err := events.NewPublisher(a.state, flow, objects).Publish(ctx, event, events.MessageOf(e.Entry)); err != nil {
		return fmt.Errorf("%s is discarded, but its event was not published: %w", e.Key, err)
	}
	return nil
}
