package admin

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/redrive-nats/redrive/store"
)

// search is a Selection that has been checked against the installation.
type search struct {
	Selection
	*catalog
	admin *Admin
	// named and namedUnreadable are what the IDs stand for.
	named           []Entry
	namedUnreadable []*store.UnreadableError
	// after and asOf bound the revisions in each bucket. A nil asOf is no bound.
	after, asOf marks
}

func (a *Admin) search(ctx context.Context, sel Selection) (s *search, err error) {
	s = &search{Selection: sel, admin: a}
	if err := sel.Validate(); err != nil {
		return nil, InputError{err}
	}
	if sel.AsOf != "" {
		if s.asOf, err = parseMarks(sel.AsOf); err != nil {
			return nil, err
		}
	}
	if s.catalog, err = a.catalog(ctx); err != nil {
		return nil, err
	}
	if err := s.checkNames(ctx, sel.Flow, sel.Receiver); err != nil {
		return nil, err
	}
	return s, s.resolveIDs(ctx)
}

// query is the selection within one bucket, or false if it has nothing to give.
func (s *search) query(bucket string) (store.Query, bool) {
	q := s.Query
	q.AfterRevision, q.CreatedBy = s.after[bucket], s.asOf[bucket]
	return q, s.asOf == nil || q.CreatedBy > 0
}

func (s *search) report(u *store.UnreadableError) {
	if s.Unreadable != nil {
		s.Unreadable(u)
	}
}

// each visits the selected entries, least recently written first.
func (s *search) each(ctx context.Context, visit func(Entry) error) error {
	visit = limited(s.Limit, visit)
	if len(s.IDs) > 0 {
		return unlessStop(s.eachNamed(visit))
	}
	scans := s.scans(ctx)
	if len(scans) == 1 {
		return scans[0](visit)
	}
	return unlessStop(merge(scans, visit))
}

func (s *search) eachNamed(visit func(Entry) error) error {
	for _, u := range s.namedUnreadable {
		s.report(u)
	}
	for _, e := range s.named {
		if e.Revision <= s.after[e.Bucket] {
			continue
		}
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

type scan func(visit func(Entry) error) error

func (s *search) scans(ctx context.Context) (scans []scan) {
	var read, total int
	for _, b := range s.buckets {
		q, wanted := s.query(b.Bucket())
		if !wanted || b.size.Values == 0 {
			continue
		}
		if s.Progress != nil {
			var readHere, totalHere int
			q.Progress = func(r, t int) {
				read, total, readHere, totalHere = read+r-readHere, total+t-totalHere, r, t
				s.Progress(read, total)
			}
		}
		scans = append(scans, func(visit func(Entry) error) error {
			return b.Scan(ctx, q, func(e *store.Entry) error { return visit(Entry{e, b.Bucket()}) })
		})
	}
	return scans
}

// merge interleaves scans by the time of writing.
func merge(scans []scan, visit func(Entry) error) error {
	type source struct {
		head Entry
		next func() (Entry, bool)
	}
	var sources []source
	var failed error
	for _, run := range scans {
		next, stop := iter.Pull(run.sequence(&failed))
		defer stop()
		if head, ok := next(); ok {
			sources = append(sources, source{head, next})
		}
	}
	for len(sources) > 0 && failed == nil {
		first := 0
		for i := range sources {
			if sources[i].head.WrittenAt.Before(sources[first].head.WrittenAt) {
				first = i
			}
		}
		if err := visit(sources[first].head); err != nil {
			return err
		}
		var ok bool
		if sources[first].head, ok = sources[first].next(); !ok {
			sources = slices.Delete(sources, first, first+1)
		}
	}
	return failed
}

func (run scan) sequence(failed *error) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		err := run(func(e Entry) error {
			if !yield(e) {
				return store.ErrStop
			}
			return nil
		})
		*failed = errors.Join(*failed, err)
	}
}

func limited(limit int, visit func(Entry) error) func(Entry) error {
	visited := 0
	return func(e Entry) error {
		err := visit(e)
		if visited++; err == nil && visited == limit {
			return store.ErrStop
		}
		return err
	}
}

func unlessStop(err error) error {
	if errors.Is(err, store.ErrStop) {
		return nil
	}
	return err
}
