package store

import (
	"context"
	"errors"
)

// Scan visits the entries that match q in the order of the bucket, least
// recently written first. It visits each entry that exists throughout exactly
// once, also if it is rewritten meanwhile, and none that is created after its
// start. A scan that cannot reach the end fails. The visitor may keep the entry,
// take its time, and write to the store; its error ends the scan.
func (s *Store) Scan(ctx context.Context, q Query, visit func(*Entry) error) error {
	if err := q.Validate(); err != nil {
		return err
	}
	info, err := s.kv.info(ctx)
	if err != nil || info.State.Msgs == 0 || info.State.LastSeq <= q.AfterRevision {
		return err
	}
	sc := scan{store: s, query: &q, visit: visit, end: info.State.LastSeq, seen: revisionSet{}}
	w := walk{stream: s.kv, filter: s.prefix + q.filter(), after: q.AfterRevision, end: sc.end, progress: q.Progress}
	if hasSuperseded(info) {
		sc.sieve = &sieve{store: s, filter: w.filter, end: sc.end}
	}
	if err := w.run(ctx, func(r record) error { return sc.take(ctx, r) }); !errors.Is(err, ErrStop) {
		return err
	}
	return nil
}

type scan struct {
	store *Store
	query *Query
	visit func(*Entry) error
	// end is the bucket's last revision at the start. Behind it come new entries,
	// and old ones that were rewritten; their origin tells them apart.
	end  uint64
	seen revisionSet
	// sieve is nil if every key has one record.
	sieve   *sieve
	matched int
}

func (sc *scan) take(ctx context.Context, r record) error {
	if r.marker {
		return nil
	}
	if sc.sieve != nil {
		if current, err := sc.sieve.isCurrent(ctx, r); !current {
			return err
		}
	}
	e, err := sc.store.read(ctx, r, sc.query.firstLook())
	if err != nil {
		if r.sequence > sc.end && isUnreadable(err) {
			return nil
		}
		return sc.skip(err)
	}
	if r.sequence > sc.end && (e.stored.origin > sc.end || sc.seen.has(e.stored.origin)) {
		return nil
	}
	matches, err := sc.matches(ctx, r, e)
	if !errors.Is(err, ErrChanged) {
		sc.seen.add(e.stored.origin)
	}
	if !matches {
		return sc.skip(err)
	}
	if err := sc.visit(e); err != nil {
		return err
	}
	if sc.matched++; sc.matched == sc.query.Limit {
		return ErrStop
	}
	return nil
}

// matches loads the payload objects last, and only if they are needed.
func (sc *scan) matches(ctx context.Context, r record, e *Entry) (bool, error) {
	q := sc.query
	if !q.matchesSummary(e) || !q.matchesError(e) {
		return false, nil
	}
	if q.Detail == Whole || q.Contains != "" {
		if err := sc.store.loadPayloads(ctx, r, e); err != nil {
			return false, err
		}
	}
	return q.matchesPayload(e), nil
}

// skip passes on only the errors that are not about one entry.
func (sc *scan) skip(err error) error {
	if u, ok := errors.AsType[*UnreadableError](err); ok {
		if sc.query.Unreadable != nil {
			sc.query.Unreadable(u)
		}
		return nil
	}
	if errors.Is(err, ErrChanged) {
		return nil
	}
	return err
}

func isUnreadable(err error) bool {
	_, ok := errors.AsType[*UnreadableError](err)
	return ok
}

// revisionSet is a sparse bitmap: a million neighbours take about 500 kB.
type revisionSet map[uint64]uint64

func (s revisionSet) add(revision uint64)      { s[revision/64] |= 1 << (revision % 64) }
func (s revisionSet) has(revision uint64) bool { return s[revision/64]&(1<<(revision%64)) != 0 }
