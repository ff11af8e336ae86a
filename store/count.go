package store

import (
	"context"
	"time"

	"github.com/redrive-nats/redrive/store/jsapi"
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
	// foreignWindow is how many of the newest revisions are searched for foreign writes.
	foreignWindow = 10_000
)

// Count tallies the entries of a flow and receiver; an empty name stands for
// all. The server counts keys, so its time hardly grows with the bucket.
// Unreadable values count. A `nats kv del` or `nats kv put` can make the count
// too high, from when 10,000 later writes have hidden it until the next Sweep.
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

// countKeys has the server count records, and corrects that for what other
// clients have lately put or deleted.
func (s *Store) countKeys(ctx context.Context, filter string) (int, error) {
	info, err := s.kv.info(ctx)
	if err != nil || info.State.Msgs == 0 {
		return 0, err
	}
	all := filter == s.prefix+">"
	keys := int(info.State.NumSubjects)
	if !all {
		if keys, err = s.kv.countRecords(ctx, filter); err != nil || keys == 0 {
			return 0, err
		}
	}
	var after uint64
	if info.State.Msgs > foreignWindow {
		after = info.State.LastSeq - foreignWindow
	}
	foreign, err := s.foreignWrites(ctx, filter, after, info.State.LastSeq)
	if err == nil && !all && hasSuperseded(info) {
		keys, err = s.withoutSuperseded(ctx, filter, keys, foreign)
	}
	for _, write := range foreign {
		if write.marker {
			keys--
		}
	}
	return max(keys, 0), err
}

func (s *stream) countRecords(ctx context.Context, filter string) (int, error) {
	c, err := s.openCursor(ctx, filter, 0, true)
	if err != nil {
		return 0, err
	}
	c.close()
	return c.pending, nil
}

// withoutSuperseded turns a number of records into one of keys.
func (s *Store) withoutSuperseded(ctx context.Context, filter string, records int, foreign map[string]foreignWrite) (int, error) {
	if len(foreign) > singleChecks {
		// Exact, but slow in a large bucket. The total comes with any page of
		// subjects, also with one behind the last.
		response, err := s.kv.call(ctx, "STREAM.INFO.", jsapi.Request{SubjectsFilter: filter, Offset: 1 << 30})
		if err != nil {
			return 0, err
		}
		return response.Total, nil
	}
	for subject := range foreign {
		response, err := s.kv.call(ctx, "STREAM.INFO.", jsapi.Request{SubjectsFilter: subject})
		if err != nil {
			return 0, err
		}
		records -= max(response.State.Subjects[subject]-1, 0)
	}
	return records, nil
}
