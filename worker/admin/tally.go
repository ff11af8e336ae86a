package admin

import (
	"context"
	"slices"

	"github.com/redrive-nats/redrive/store"
)

// pair names a flow's receiver.
type pair struct{ flow, receiver string }

// tallies counts a bucket's entries by pair, and is valid while its size is.
type tallies struct {
	size   store.Size
	byPair map[pair]store.Tally
}

func (t tallies) add(p pair, more store.Tally) {
	sum := t.byPair[p]
	if sum.Entries += more.Entries; !more.Oldest.IsZero() && (sum.Oldest.IsZero() || more.Oldest.Before(sum.Oldest)) {
		sum.Oldest = more.Oldest
	}
	if sum.Entries > 0 {
		t.byPair[p] = sum
	}
}

// tally counts the entries of all buckets. Values that belong to no pair that
// can be named are under Other.
func (a *Admin) tally(ctx context.Context, c *catalog) (map[pair]store.Tally, error) {
	all := tallies{byPair: map[pair]store.Tally{}}
	for _, b := range c.buckets {
		a.mu.Lock()
		t, cached := a.tallies[b.Bucket()]
		a.mu.Unlock()
		if !cached || t.size != b.size {
			t = tallies{b.size, map[pair]store.Tally{}}
			if err := t.count(ctx, c, b); err != nil {
				return nil, err
			}
			a.mu.Lock()
			a.tallies[b.Bucket()] = t
			a.mu.Unlock()
		}
		for p, tally := range t.byPair {
			all.add(p, tally)
		}
	}
	return all.byPair, nil
}

func (t tallies) count(ctx context.Context, c *catalog, b bucket) error {
	if !small(b) {
		return t.askServer(ctx, c, b)
	}
	unreadable := func(u *store.UnreadableError) {
		p := pair{Other, Other}
		if k, err := store.ParseKey(u.Key); err == nil {
			p = pair{k.Flow, k.Receiver}
		}
		t.add(p, store.Tally{Entries: 1})
	}
	return b.Scan(ctx, store.Query{Detail: store.Summary, Unreadable: unreadable}, func(e *store.Entry) error {
		t.add(pair{e.Flow, e.Receiver}, store.Tally{Entries: 1, Oldest: e.StoredAt})
		return nil
	})
}

func (t tallies) askServer(ctx context.Context, c *catalog, b bucket) error {
	rest, err := b.Count(ctx, "", "")
	if err != nil {
		return err
	}
	for _, f := range c.flows {
		if !slices.Contains(f.Buckets, b.Bucket()) {
			continue
		}
		for _, k := range c.keysIn(f.Name, "") {
			tally, err := b.Count(ctx, k.Flow, k.Receiver)
			if err != nil {
				return err
			}
			t.add(pair{k.Flow, k.Receiver}, tally)
			rest.Entries -= tally.Entries
		}
	}
	// The remainder means something only if nothing changed during the counts.
	now, err := b.Size(ctx)
	if now == b.size {
		t.add(pair{Other, Other}, store.Tally{Entries: rest.Entries})
	}
	return err
}
