package admin

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/events"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// Event is something that happened to a message, as it was published.
type Event = events.Event

// Stage is where a message stands with one receiver.
type Stage string

// The stages that Show reports.
const (
	StageRetrying  Stage = "retrying"
	StageWaiting   Stage = "waiting"
	StageEscalated Stage = "escalated"
	StageCompleted Stage = "completed"
	StageDiscarded Stage = "discarded"
	// StageRemoved is for an entry that is gone with no event to say how: the event
	// has left the log, or `nats kv del` published none.
	StageRemoved Stage = "removed"
)

// Message is all that is known of one message and receiver.
type Message struct {
	store.Key
	Stage Stage
	// Entry is nil unless the message is in the data store. Only it has the payload.
	Entry *Entry
	// Events are in time order. The log is bounded, so old ones may be gone.
	Events []*Event
	// Attempts joins those of the entry and of the events, in order.
	Attempts []store.Attempt
	// Deadline and Detail are of the wait for an acknowledgment, if there is one.
	Deadline time.Time
	Detail   string
}

// Show gives the message with an id, once for each receiver, or with a key. It
// knows a message that is stored or has had an event, and fails with
// *UnknownError for any other, or with *store.UnreadableError.
func (a *Admin) Show(ctx context.Context, id string) ([]*Message, error) {
	k, err := parseID(id)
	if err != nil {
		return nil, err
	}
	c, err := a.catalog(ctx)
	if err != nil {
		return nil, err
	}
	h, err := c.lookUp(ctx, k, "")
	if err != nil {
		return nil, err
	}
	if len(h.entries) == 0 && len(h.unreadable) > 0 {
		return nil, h.unreadable[0]
	}
	found := messages{}
	for _, e := range h.entries {
		found.of(e.Key).Entry = &e
	}
	if err := a.addEvents(ctx, found, c.timelines(k, h.entries)); err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, &UnknownError{Kind: "message", Name: id}
	}
	all := slices.SortedFunc(maps.Values(found), func(a, b *Message) int { return strings.Compare(a.String(), b.String()) })
	for _, m := range all {
		if err := a.conclude(ctx, m); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Entry gives the one entry that an id or a key names. An id with entries for
// several receivers is an InputError that lists their keys.
func (a *Admin) Entry(ctx context.Context, id string) (Entry, error) {
	c, err := a.catalog(ctx)
	if err != nil {
		return Entry{}, err
	}
	h, err := c.stored(ctx, id, "")
	if err != nil {
		return Entry{}, err
	}
	var keys []string
	for _, e := range h.entries {
		keys = append(keys, e.String())
	}
	switch keys = sortedSet(keys); len(keys) {
	case 0:
		return Entry{}, h.unreadable[0]
	case 1:
		return h.entries[0], nil
	}
	return Entry{}, inputErrorf("%s has an entry for each of %d receivers; give one key: %s", id, len(keys), strings.Join(keys, " "))
}

type messages map[store.Key]*Message

func (ms messages) of(k store.Key) *Message {
	if ms[k] == nil {
		ms[k] = &Message{Key: k}
	}
	return ms[k]
}

// timelines lists where to look for events. Exact keys are quicker than wildcards.
func (c *catalog) timelines(k store.Key, entries []Entry) []store.Key {
	if k.Flow != "" {
		return []store.Key{k}
	}
	if len(entries) > 0 {
		if keys := c.keysIn(entries[0].Flow, k.ID); keys != nil {
			return keys
		}
	}
	return []store.Key{{Flow: "*", Receiver: "*", ID: k.ID}}
}

func (a *Admin) addEvents(ctx context.Context, found messages, keys []store.Key) error {
	for _, k := range keys {
		timeline, err := events.Log{Client: a.client, Names: a.names}.Timeline(ctx, k)
		if err != nil && !isMissing(err) {
			return err
		}
		for _, e := range timeline {
			m := found.of(e.About())
			m.Events = append(m.Events, e)
		}
	}
	return nil
}

func (a *Admin) conclude(ctx context.Context, m *Message) error {
	m.Attempts, m.Stage = m.joinAttempts(), m.lastStage()
	if m.Entry == nil && m.Stage != StageWaiting {
		return nil
	}
	wait, err := a.wait(ctx, m.Key)
	if wait != nil {
		m.Stage, m.Deadline, m.Detail = StageWaiting, wait.Deadline, wait.Detail
	}
	return err
}

// wait gives a message's open wait for an acknowledgment, or nil.
func (a *Admin) wait(ctx context.Context, k store.Key) (*state.Wait, error) {
	r, err := state.Load[state.Wait](ctx, a.state, state.WaitKey(k))
	if err != nil && !isMissing(err) {
		return nil, err
	}
	if w := &r.Value; w.Sent != nil && !w.Answered() && w.Deadline.After(time.Now()) {
		return w, nil
	}
	return nil, nil
}

func (m *Message) lastStage() Stage {
	if m.Entry != nil {
		return StageEscalated
	}
	has := func(t flows.EventType) bool {
		return slices.ContainsFunc(m.Events, func(e *Event) bool { return e.Type == t })
	}
	switch {
	case has(flows.Completed):
		return StageCompleted
	case has(flows.Discarded):
		return StageDiscarded
	case has(flows.Escalated):
		return StageRemoved
	case m.Events[len(m.Events)-1].Type == flows.Waiting:
		return StageWaiting
	}
	return StageRetrying
}

// joinAttempts prefers the entry's record of an attempt, which can be longer.
func (m *Message) joinAttempts() []store.Attempt {
	byNumber := map[int]store.Attempt{}
	for _, e := range m.Events {
		if e.Attempt != nil {
			byNumber[e.Attempt.Attempt] = *e.Attempt
		} else if _, has := byNumber[e.Attempts]; !has && e.Attempts > 0 && e.Type != flows.Discarded {
			byNumber[e.Attempts] = store.Attempt{Attempt: e.Attempts, At: e.At, Error: e.Error}
		}
	}
	if m.Entry != nil {
		for _, attempt := range m.Entry.History {
			byNumber[attempt.Attempt] = attempt
		}
	}
	return slices.SortedFunc(maps.Values(byNumber), func(a, b store.Attempt) int { return a.Attempt - b.Attempt })
}
