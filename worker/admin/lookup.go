package admin

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/redrive-nats/redrive/store"
)

// parseID reads an id or a key. For an id, Flow and Receiver are empty.
func parseID(text string) (store.Key, error) {
	text = strings.TrimSpace(text)
	if store.ValidPart(text) {
		return store.Key{ID: text}, nil
	}
	k, err := store.ParseKey(text)
	if err != nil {
		return k, inputErrorf("%.100q is neither an id nor a key of the form <flow>.<receiver>.<id>", text)
	}
	return k, nil
}

// hits is what an id or a key stands for.
type hits struct {
	entries    []Entry
	unreadable []*store.UnreadableError
}

func (h *hits) count() int { return len(h.entries) + len(h.unreadable) }

func (h *hits) get(ctx context.Context, b bucket, keys ...store.Key) error {
	for _, k := range keys {
		e, err := b.Get(ctx, k)
		if u, ok := errors.AsType[*store.UnreadableError](err); ok {
			h.unreadable = append(h.unreadable, u)
		} else if err == nil {
			h.entries = append(h.entries, Entry{e, b.Bucket()})
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}

// lookUp reads the entries of an id or a key. An id belongs to one flow, so
// the flow of the id before it is worth a try: a search for an id alone makes
// the server go through all keys.
func (c *catalog) lookUp(ctx context.Context, k store.Key, likelyFlow string) (h hits, err error) {
	keys := []store.Key{k}
	if k.Flow == "" {
		keys = c.keysIn(likelyFlow, k.ID)
	}
	for _, b := range c.buckets {
		if err := h.get(ctx, b, keys...); err != nil {
			return h, err
		}
	}
	if k.Flow != "" || h.count() > 0 {
		return h, nil
	}
	for _, b := range c.buckets {
		if keys, err = b.Find(ctx, k.ID); err == nil {
			err = h.get(ctx, b, keys...)
		}
		if err != nil {
			return h, err
		}
	}
	return h, nil
}

// keysIn lists the keys that a message of a flow can have.
func (c *catalog) keysIn(flow, id string) (keys []store.Key) {
	if _, known := c.flow(flow); !known {
		return nil
	}
	for _, receiver := range append(c.receiverNames(flow), store.NoReceiver) {
		keys = append(keys, store.Key{Flow: flow, Receiver: receiver, ID: id})
	}
	return keys
}

// resolveIDs fails unless every id is stored.
func (s *search) resolveIDs(ctx context.Context) error {
	seen, flow := map[string]bool{}, s.Flow
	first := func(bucket, key string) bool {
		again := seen[bucket+" "+key]
		seen[bucket+" "+key] = true
		return !again
	}
	for _, id := range s.IDs {
		h, err := s.stored(ctx, id, flow)
		if err != nil {
			return err
		}
		for _, e := range h.entries {
			flow = e.Flow
			if q, wanted := s.query(e.Bucket); wanted && q.Matches(e.Entry) && first(e.Bucket, e.String()) {
				s.named = append(s.named, s.slimmed(e))
			}
		}
		for _, u := range h.unreadable {
			if first(u.Bucket, u.Key) {
				s.namedUnreadable = append(s.namedUnreadable, u)
			}
		}
	}
	slices.SortStableFunc(s.named, func(a, b Entry) int { return a.WrittenAt.Compare(b.WrittenAt) })
	return nil
}

func (s *search) slimmed(e Entry) Entry {
	if s.Detail == store.Summary {
		e.Headers, e.Payload, e.Edited, e.History = nil, nil, nil, nil
	}
	return e
}

// stored is lookUp for what must be in the data store.
func (c *catalog) stored(ctx context.Context, id, likelyFlow string) (hits, error) {
	k, err := parseID(id)
	if err != nil {
		return hits{}, err
	}
	h, err := c.lookUp(ctx, k, likelyFlow)
	if err == nil && h.count() == 0 {
		err = &UnknownError{Kind: "entry", Name: id}
	}
	return h, err
}
