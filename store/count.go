package store

import (
	"context"
	"errors"
	"time"
)

// Tally is the size and age of a part of a bucket.
type Tally struct {
	Entries int
	// Oldest is the earliest time stored among the 64 least recently written
	// entries, and zero if there are none.
	Oldest time.Time
}

const (
	oldestSample = firstBatch
	// markerWindow is how many of the newest revisions are searched for markers.
	markerWindow = 10_000
)

// Count tallies the entries of a flow and receiver; an empty name stands for
// all. The server counts keys, so its time hardly grows with the bucket.
// Unreadable values count. So does a key that was removed with `nats kv del`,
// from when 10,000 later writes have hidden its marker until the next Sweep.
func (s *Store) Count(ctx context.Context, flow, receiver string) (Tally, error) {
	q := Query{Flow: flow, Receiver: receiver, Detail: Summary, Limit: oldestSample}
	if err := q.Validate(); err != nil {
		return Tally{}, err
	}
	entries, err := s.countKeys(ctx, s.prefix+q.filter())
	if err != nil || entries == 0 {
		return Tally{}, err
	}
	t := Tally{Entries: entries}
	err = s.Scan(ctx, q, func(e *Entry) error {
		if t.Oldest.IsZero() || e.StoredAt.Before(t.Oldest) {
			t.Oldest = e.StoredAt
		}
		return nil
	})
	return t, err
}

func (s *Store) countKeys(ctx context.Context, filter string) (int, error) {
	info, err := s.kv.info(ctx)
	if err != nil || info.State.Msgs == 0 {
		return 0, err
	}
	keys := int(info.State.NumSubjects)
	if filter != s.prefix+">" {
		if keys, err = s.kv.countSubjects(ctx, filter, info.State.Msgs > info.State.NumSubjects); err != nil || keys == 0 {
			return 0, err
		}
	}
	last := info.State.LastSeq
	w := walk{stream: s.kv, filter: filter, end: last, headersOnly: true}
	if info.State.Msgs > markerWindow {
		w.after = last - markerWindow
	}
	deleted := map[string]bool{}
	err = w.run(ctx, func(r record) error {
		switch {
		case r.sequence > last:
			return ErrStop
		case r.marker:
			deleted[r.subject] = true
		default:
			delete(deleted, r.subject)
		}
		return nil
	})
	if errors.Is(err, ErrStop) {
		err = nil
	}
	return max(keys-len(deleted), 0), err
}

// countSubjects counts messages where each subject has one, which is far quicker.
func (s *stream) countSubjects(ctx context.Context, filter string, superseded bool) (int, error) {
	if superseded {
		// The total comes with any page of subjects, also with one behind the last.
		response, err := s.call(ctx, "STREAM.INFO.", apiRequest{SubjectsFilter: filter, Offset: 1 << 30})
		if err != nil {
			return 0, err
		}
		return response.Total, nil
	}
	c, err := s.openCursor(ctx, filter, 0, true)
	if err != nil {
		return 0, err
	}
	c.close()
	return c.pending, nil
}
