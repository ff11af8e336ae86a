package dispatch

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/goccy/go-json"
	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/events"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/queue"
)

// Notices returns the dispatcher that turns a flow's events into notifications.
// The throttle's counts are committed with the position, which makes them exact.
func Notices(keeper *pull.Keeper, bind pull.Bind, q *queue.Queue, f *flows.Flow, log zerolog.Logger) *Dispatcher {
	return newDispatcher(keeper, bind, q, f, notices{f, q, log}, unorderedRound, log)
}

// window counts the events of one type for one rule, from the first until the
// throttle's period is over.
type window struct {
	Rule int             `json:"rule"`
	To   string          `json:"to"`
	Type flows.EventType `json:"type"`
	Sent int             `json:"sent"`
	// Receiver is the one that all counted events are about, or store.NoReceiver.
	Receiver string `json:"receiver,omitempty"`
	events.Digest
}

// summary is the part of an event that routing needs.
type summary struct {
	Type     flows.EventType `json:"type"`
	ID       string          `json:"id"`
	Receiver string          `json:"receiver"`
	Reason   flows.Reason    `json:"reason"`
}

type notices struct {
	flow  *flows.Flow
	queue *queue.Queue
	log   zerolog.Logger
}

func (r notices) open(ctx context.Context, m *stored) (*item, error) {
	it := &item{seq: m.seq}
	var err error
	if it.msg, _, err = queue.Decode(m.Data); err == nil {
		if err = r.queue.Resolve(ctx, &it.msg); err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	if err != nil {
		r.log.Error().Err(err).Msg("passed over an unreadable notification")
		it.copied = true
	}
	it.msg.Published = m.published // one clock for all replicas' events
	return it, nil
}

func (r notices) copies(it *item, p *position) []parcel {
	var e summary
	_ = json.Unmarshal(it.msg.Notification, &e) // what is no event matches no rule
	parcels := r.lapse(p, it.msg.Published)
	for i, rule := range r.flow.Notify {
		if !slices.Contains(rule.Events, e.Type) {
			continue
		}
		if w := r.window(p, i, e.Type, it.msg.Published); w.Sent < rule.Throttle.Count {
			w.Sent++
			m := it.msg
			// The key keeps the notifications about one message in order.
			m.ID, m.OrderKey = m.ID+"_"+strconv.Itoa(i), e.ID
			parcels = append(parcels, parcel{rule.To, &m})
		} else {
			w.count(e)
		}
	}
	return parcels
}

func (r notices) window(p *position, rule int, t flows.EventType, at time.Time) *window {
	to := r.flow.Notify[rule].To
	for _, w := range p.Windows {
		if w.Rule == rule && w.To == to && w.Type == t {
			return w
		}
	}
	w := &window{Rule: rule, To: to, Type: t}
	w.Since, w.Until = at.UTC(), at.Add(r.flow.Notify[rule].Throttle.Per).UTC()
	p.Windows = append(p.Windows, w)
	return w
}

func (w *window) count(e summary) {
	if w.Count++; w.Count == 1 {
		w.Receiver = e.Receiver
	} else if w.Receiver != e.Receiver {
		w.Receiver = store.NoReceiver
	}
	if e.Reason != "" {
		if w.Reasons == nil {
			w.Reasons = map[flows.Reason]int{}
		}
		w.Reasons[e.Reason]++
	}
}

// fanout allows for a copy per rule and a digest per rule and type.
func (r notices) fanout() int {
	n := len(r.flow.Notify)
	for _, rule := range r.flow.Notify {
		n += len(rule.Events)
	}
	return n
}

func (notices) due(p *position) (first time.Time) {
	for _, w := range p.Windows {
		if w.Count > 0 && (first.IsZero() || w.Until.Before(first)) {
			first = w.Until
		}
	}
	return first
}

// lapse closes the windows that are over, with a digest for each that kept events back.
func (r notices) lapse(p *position, now time.Time) (digests []parcel) {
	p.Windows = slices.DeleteFunc(p.Windows, func(w *window) bool {
		over := !now.Before(w.Until)
		if over && w.Count > 0 {
			digests = append(digests, parcel{w.To, r.digest(w)})
		}
		return over
	})
	return digests
}

func (r notices) digest(w *window) *queue.Message {
	event, _ := json.Marshal(events.Event{ // plain data cannot fail
		Type: w.Type, At: w.Until, Flow: r.flow.Name, Receiver: w.Receiver, ID: events.NoID, Digest: &w.Digest,
	})
	id := "digest_" + string(w.Type) + "_" + strconv.Itoa(w.Rule) + "_" + strconv.FormatInt(w.Since.UnixNano(), 36) + "_" + r.flow.Name
	return &queue.Message{ID: id, Published: w.Until, Notification: event}
}
