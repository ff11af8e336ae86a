package store

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"
)

// hasSuperseded says whether some key has more than one record. Only foreign
// writes cause that, such as `nats kv del`, and Sweep ends it.
func hasSuperseded(info *jetstream.StreamInfo) bool { return info.State.Msgs > info.State.NumSubjects }

// sieve tells a scan which records are their key's latest. It asks about the
// first ones singly, and then reads ahead once to find the foreign writes.
type sieve struct {
	store  *Store
	filter string
	end    uint64
	asked  int
	// foreign is complete if it has fewer than maxForeign keys.
	foreign map[string]foreignWrite
}

const (
	singleChecks = 300
	maxForeign   = 100_000
)

func (s *sieve) isCurrent(ctx context.Context, r record) (current bool, err error) {
	if s.asked++; s.asked == singleChecks {
		if s.foreign, err = s.store.foreignWrites(ctx, s.filter, r.sequence, s.end); err != nil {
			return false, err
		}
	}
	if s.foreign == nil || len(s.foreign) == maxForeign {
		return s.store.isCurrent(ctx, r)
	}
	return s.foreign[r.subject].sequence <= r.sequence, nil
}

type foreignWrite struct {
	sequence uint64
	marker   bool
}

// foreignWrites gives, by subject, the latest foreign write or marker between two
// revisions. It stops at maxForeign subjects.
func (s *Store) foreignWrites(ctx context.Context, filter string, after, end uint64) (map[string]foreignWrite, error) {
	found := map[string]foreignWrite{}
	w := walk{stream: s.kv, filter: filter, after: after, end: end, headersOnly: true}
	return found, w.toEnd(ctx, func(r record) error {
		if r.foreign || r.marker {
			found[r.subject] = foreignWrite{r.sequence, r.marker}
		}
		if len(found) == maxForeign {
			return ErrStop
		}
		return nil
	})
}
