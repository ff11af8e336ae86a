package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redrive-nats/redrive/store"
)

// Entry is an entry and the bucket that holds it.
type Entry struct {
	*store.Entry
	Bucket string
}

// MarshalJSON gives the stored form with every part inline, and its key and bucket.
func (e Entry) MarshalJSON() ([]byte, error) {
	stored, err := e.Entry.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(stored[:len(stored)-1], `,"key":%q,"bucket":%q}`, e.Key, e.Bucket), nil
}

// List visits the selected entries, oldest first, in bounded memory. Above
// 10,000 entries or 64 MiB it does not sort, and an entry that was redriven or
// edited counts as being that recent. The visitor can end it with store.ErrStop.
func (a *Admin) List(ctx context.Context, sel Selection, visit func(Entry) error) error {
	s, err := a.search(ctx, sel)
	if err != nil {
		return err
	}
	return s.oldestFirst(ctx, visit)
}

// Counted is the size of a selection.
type Counted struct {
	Entries int `json:"entries"`
	// AsOf, put into the Selection, keeps an operation to the entries that were
	// stored when they were counted.
	AsOf string `json:"as_of"`
}

// Count reads the selected entries to count them. Status is the quick way to
// count by flow and receiver.
func (a *Admin) Count(ctx context.Context, sel Selection) (Counted, error) {
	sel.Detail = store.Summary
	s, err := a.search(ctx, sel)
	if err != nil {
		return Counted{}, err
	}
	if sel.AsOf == "" {
		s.asOf = marks{}
		for _, b := range s.buckets {
			s.asOf[b.Bucket()] = b.size.Revision
		}
	}
	counted := Counted{AsOf: s.asOf.String()}
	err = s.each(ctx, func(Entry) error { counted.Entries++; return nil })
	return counted, err
}

// oldestFirst sorts where that takes a blink. It then holds only summaries, and
// reads each entry again if more is wanted.
func (s *search) oldestFirst(ctx context.Context, visit func(Entry) error) error {
	if len(s.IDs) == 0 && !small(s.buckets...) {
		return s.each(ctx, visit)
	}
	brief := *s
	brief.Limit, brief.Detail = 0, store.Summary
	var all []Entry
	if err := brief.each(ctx, func(e Entry) error { all = append(all, e); return nil }); err != nil {
		return err
	}
	slices.SortStableFunc(all, func(a, b Entry) int { return a.StoredAt.Compare(b.StoredAt) })
	visit = limited(s.Limit, visit)
	for _, e := range all {
		if s.Detail != store.Summary {
			var err error
			if e.Entry, err = s.reread(ctx, e); err != nil {
				return err
			}
		}
		if e.Entry == nil {
			continue
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err := visit(e); err != nil {
			return unlessStop(err)
		}
	}
	return nil
}

// reread gives nil for an entry that is gone or unreadable by now.
func (s *search) reread(ctx context.Context, e Entry) (*store.Entry, error) {
	whole, err := s.admin.store(e.Bucket).Get(ctx, e.Key)
	if u, ok := errors.AsType[*store.UnreadableError](err); ok {
		s.report(u)
	} else if !errors.Is(err, store.ErrNotFound) {
		return whole, err
	}
	return nil, nil
}

// small says whether reading all of the buckets takes well under a second.
func small(buckets ...bucket) bool {
	var values, bytes uint64
	for _, b := range buckets {
		values, bytes = values+b.size.Values, bytes+b.size.Bytes
	}
	return values <= 10_000 && bytes <= 64<<20
}
