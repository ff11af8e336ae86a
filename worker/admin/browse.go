package admin

import (
	"context"
	"maps"
	"time"

	"github.com/redrive-nats/redrive/store"
)

// StageHeld stands, in Browse, for the order keys that hold messages back.
const StageHeld Stage = "held"

const (
	// After browseTime a search hands back what it has, with a cursor. It looks at
	// minLooks items in any case, so a short list is whole also on a slow server.
	browseTime = 500 * time.Millisecond
	minLooks   = 256
	// pageBytes ends a page of large entries early.
	pageBytes = 16 << 20
)

// Summary is a message in a list.
type Summary struct {
	Key      string `json:"key"`
	Stage    Stage  `json:"status"`
	Flow     string `json:"flow"`
	Receiver string `json:"receiver"`
	ID       string `json:"id"`
	// At is when the message came to its stage.
	At             time.Time `json:"at"`
	Subject        string    `json:"subject,omitempty"`
	Attempts       int       `json:"attempts,omitempty"`
	Error          string    `json:"error,omitempty"`
	Reason         string    `json:"reason,omitempty"`
	CustomStatus   string    `json:"custom_status,omitempty"`
	ConversationID string    `json:"conversation_id,omitempty"`
	OrderKey       string    `json:"order_key,omitempty"`
	// Due is the time of the next attempt, or the deadline of the acknowledgment.
	Due time.Time `json:"due,omitzero"`
	// Detail is from a transient acknowledgment.
	Detail string `json:"detail,omitempty"`
	// Held counts the messages behind this one.
	Held int `json:"held,omitempty"`
}

func summarize(stage Stage, e *store.Entry) Summary {
	return Summary{
		Key: e.String(), Stage: stage, Flow: e.Flow, Receiver: e.Receiver, ID: e.ID, At: e.StoredAt,
		Subject: e.Subject, Attempts: e.Attempts, Error: e.Error, Reason: string(e.Reason),
		CustomStatus: e.CustomStatus, ConversationID: e.ConversationID, OrderKey: e.OrderKey,
	}
}

// Leaf is a part of a list that was found in a bounded time. So it can be short,
// or empty, although more follows.
type Leaf[T any] struct {
	Items []T
	// Next is the cursor of the following leaf, or empty after the last.
	Next string
	// Unreadable counts the values that were passed over.
	Unreadable int
}

// filling is a leaf under way.
type filling[T any] struct {
	Leaf[T]
	size, bytes, looked int
	deadline            time.Time
}

func fill[T any](size int) *filling[T] {
	return &filling[T]{Leaf: Leaf[T]{Items: []T{}}, size: size, deadline: time.Now().Add(browseTime)}
}

// offer takes an item if it matches, and reports false if the leaf ends before it.
func (f *filling[T]) offer(item T, matches bool) bool {
	if matches && (len(f.Items) >= f.size || f.bytes > pageBytes) || f.late() {
		return false
	}
	if f.looked++; matches {
		f.Items = append(f.Items, item)
	}
	return true
}

func (f *filling[T]) late() bool { return f.looked >= minLooks && time.Now().After(f.deadline) }

// Entries gives up to size entries from a cursor on, which is empty for the first
// page. They come least recently written first, so one that is rewritten between
// two calls comes again. It answers soon, however rare the selected entries are.
func (a *Admin) Entries(ctx context.Context, sel Selection, cursor string, size int) (Leaf[Entry], error) {
	f := fill[Entry](size)
	s, from, err := a.browse(ctx, sel, cursor)
	if err != nil {
		return f.Leaf, err
	}
	// The scan selects only by key, so that each entry that it reads moves the cursor.
	s.after, s.Query = maps.Clone(from), store.Query{Flow: sel.Flow, Receiver: sel.Receiver, Detail: detailFor(sel.Query)}
	s.Unreadable = func(*store.UnreadableError) { f.Unreadable++ }
	err = s.each(ctx, func(e Entry) error {
		matches := sel.Matches(e.Entry)
		if !f.offer(e, matches) {
			f.Next = from.String()
			return store.ErrStop
		}
		if from[e.Bucket] = e.Revision; matches {
			f.bytes += len(e.Payload) + len(e.Edited)
		}
		return nil
	})
	return f.Leaf, err
}

func detailFor(q store.Query) store.Detail {
	switch {
	case q.Contains != "":
		return store.Whole
	case q.Error != "":
		return min(q.Detail, store.SkipObjects)
	}
	return q.Detail
}

func (a *Admin) browse(ctx context.Context, sel Selection, cursor string) (*search, marks, error) {
	from, err := parseMarks(cursor)
	if err != nil {
		return nil, nil, inputErrorf("cursor: %w", err)
	}
	s, err := a.search(ctx, sel)
	return s, from, err
}

// Browse lists the messages at a stage. Escalated ones come as from Entries,
// waiting ones and held keys oldest first. The others come from the event log,
// newest first, so a message that never had an event is not among them. Since
// and Until bound Summary.At. IDs and Contains select only escalated messages.
func (a *Admin) Browse(ctx context.Context, stage Stage, sel Selection, cursor string, size int) (Leaf[Summary], error) {
	if stage == StageEscalated {
		return a.browseEntries(ctx, sel, cursor, size)
	}
	f := fill[Summary](size)
	s, from, err := a.browse(ctx, sel, cursor)
	if err != nil {
		return f.Leaf, err
	}
	b := browser{search: s, filling: f, stage: stage, at: from[string(stage)]}
	switch stage {
	case StageWaiting:
		err = b.waits(ctx)
	case StageHeld:
		err = b.blockedKeys(ctx)
	case StageRetrying, StageCompleted, StageDiscarded:
		err = b.log(ctx)
	default:
		err = inputErrorf("%.100q is not a status", stage)
	}
	return f.Leaf, unlessMissing(err)
}

func (a *Admin) browseEntries(ctx context.Context, sel Selection, cursor string, size int) (Leaf[Summary], error) {
	sel.Detail = store.Summary
	entries, err := a.Entries(ctx, sel, cursor, size)
	leaf := Leaf[Summary]{Items: make([]Summary, len(entries.Items)), Next: entries.Next, Unreadable: entries.Unreadable}
	for i, e := range entries.Items {
		leaf.Items[i] = summarize(StageEscalated, e.Entry)
	}
	return leaf, err
}
