package engine

import (
	"context"
	"errors"
	"time"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/events"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// noteLife ends a note that a crash orphaned. Losing one costs an attempt at most.
const noteLife = 30 * 24 * time.Hour

// note is what is on record about a delivery. Most never get one.
type note struct {
	// Skipped counts the deliveries that were no attempts.
	Skipped int `json:"skipped,omitempty"`
	memo
}

// published drives a message of the flow's own stream.
func (s *Station) published(d *pull.Delivery) {
	s.plain(d, &task{msg: queue.Message{
		ID: s.ids.Of(d.Published, d.Seq), Subject: d.Msg.Subject, Published: d.Published, Header: d.Msg.Header, Data: d.Msg.Data,
	}})
}

// queued drives a copy or a lane ticket.
func (s *Station) queued(q *queue.Queue, d *pull.Delivery) {
	if ticket, ok := queue.AsTicket(d.Msg.Data); ok {
		s.settle(d, s.lane(q, d, ticket), false)
		return
	}
	t := &task{}
	var err error
	if t.msg, _, err = queue.Decode(d.Msg.Data); err != nil {
		s.log.Error().Err(err).Str("stream", q.Stream).Uint64("sequence", d.Seq).Msg("an unreadable message is kept for a version that knows it")
		d.Park(time.Minute)
		return
	}
	if n, ok := s.resolve(q, &t.msg); !ok {
		s.settle(d, n, false)
	} else if s.plain(d, t).finished() {
		s.unpark(q, &t.msg)
	}
}

// plain drives a message whose attempts are its deliveries.
func (s *Station) plain(d *pull.Delivery, t *task) next {
	t.key = store.Key{Flow: s.Flow.Name, Receiver: s.name, ID: t.msg.ID}
	t.seen = !d.Plain || t.msg.Again
	recounted := d.Recounted || t.msg.Again
	return s.noted(d, t, "note.", func(skipped int) next {
		t.attempt = max(int(d.Count)-skipped, 1)
		if recounted || (s.Receiver.Handler && t.seen && t.attempt > suspectAfter) {
			failed, err := s.catchUp(t)
			if err != nil {
				return s.giveUp(err)
			}
			// A later delivery is early only by more than the clocks can differ.
			if delay := time.Until(failed.RetryAt); recounted && (delay > clockSlack || delay > 0 && d.Count == 1) {
				return next{kind: retry, after: delay}
			}
			t.lost = t.attempt - 1 - failed.Attempts // the deliveries since then ended in silence
		}
		return s.advance(t)
	})
}

// catchUp returns the event of a task's last failed attempt, and counts on from
// there if the delivery count has started again since.
func (s *Station) catchUp(t *task) (failed events.Event, err error) {
	err = s.persist("read the event log", func(ctx context.Context) error {
		failed, err = s.history().LastFailed(ctx, t.key)
		return err
	})
	t.attempt = max(t.attempt, failed.Attempts+1)
	return failed, err
}

// noted runs work with the delivery's note at hand, and settles the delivery.
func (s *Station) noted(d *pull.Delivery, t *task, prefix string, work func(skipped int) next) next {
	n := notebook{station: s, task: t, prefix: prefix}
	t.reply, t.remember = d.Reply, n.remember
	result := next{kind: abandoned}
	if !t.seen {
		result = work(0)
	} else if err := s.persist("read a note", n.open().Reload); err != nil {
		s.giveUp(err)
	} else {
		t.memo = n.record.Value.memo
		result = work(n.record.Value.Skipped)
	}
	if result.kind == untried || result.kind == probed {
		n.skip()
	}
	recorded := n.record != nil && n.record.Revision != 0
	s.settle(d, result, !recorded)
	if recorded && result.finished() {
		_ = n.record.Remove(s.Settling) // it expires otherwise
	}
	return result
}

// notebook opens a task's note only when there is something to read or write.
type notebook struct {
	station *Station
	task    *task
	prefix  string
	record  *state.Record[note]
}

func (n *notebook) open() *state.Record[note] {
	if n.record == nil {
		n.record = state.Blank[note](n.station.State, n.prefix+n.task.key.String())
	}
	return n.record
}

func (n *notebook) remember(m memo) error {
	return n.station.persist("write a note", func(ctx context.Context) error {
		return n.edit(ctx, func(v *note) { v.memo = m })
	})
}

// skip tries once only, so that a stop does not wait for a server that is away.
func (n *notebook) skip() {
	if n.station.State.Client.NC.IsConnected() {
		_ = n.edit(n.station.Settling, func(v *note) { v.Skipped++ })
	}
}

func (n *notebook) edit(ctx context.Context, edit func(*note)) error {
	for r := n.open(); ; {
		edit(&r.Value)
		if err := r.SaveFor(ctx, noteLife); !errors.Is(err, broker.ErrConflict) {
			return err
		}
		if err := r.Reload(ctx); err != nil {
			return err
		}
	}
}
