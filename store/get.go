package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Get reads a whole entry, never a stale one. It fails with ErrNotFound or
// *UnreadableError.
func (s *Store) Get(ctx context.Context, k Key) (*Entry, error) {
	if !k.valid() {
		return nil, notAKey(k.String())
	}
	for {
		r, err := s.current(ctx, s.prefix+k.String())
		if err != nil {
			return nil, err
		}
		if e, err := s.read(ctx, r, Whole); !errors.Is(err, ErrChanged) {
			return e, err
		}
	}
}

// Find gives the keys that end in id, one for each receiver that has an entry.
// The server matches them in its index, and reads no value.
func (s *Store) Find(ctx context.Context, id string) ([]Key, error) {
	if !ValidPart(id) {
		return nil, fmt.Errorf("%.100q is not an id: want letters, digits, _ and -", id)
	}
	info, err := s.kv.subjects(ctx, s.prefix+"*.*."+id)
	if err != nil {
		return nil, err
	}
	var keys []Key
	for subject := range info.State.Subjects {
		_, err := s.current(ctx, subject)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		if k, notKey := ParseKey(subject[len(s.prefix):]); err == nil && notKey == nil {
			keys = append(keys, k)
		}
	}
	slices.SortFunc(keys, func(a, b Key) int { return strings.Compare(a.String(), b.String()) })
	return keys, nil
}

// current is a key's value. A marker counts as none.
func (s *Store) current(ctx context.Context, subject string) (record, error) {
	r, err := s.kv.last(ctx, subject)
	if err == nil && r.marker {
		return record{}, ErrNotFound
	}
	return r, err
}

// isCurrent says whether r is still its key's value.
func (s *Store) isCurrent(ctx context.Context, r record) (bool, error) {
	now, err := s.current(ctx, r.subject)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return now.sequence == r.sequence, err
}

// read makes an entry of a record. It gives ErrChanged if an object is gone
// because the entry was rewritten or removed meanwhile.
func (s *Store) read(ctx context.Context, r record, detail Detail) (*Entry, error) {
	k, err := ParseKey(r.subject[len(s.prefix):])
	if err != nil {
		return nil, s.unreadable(r, err)
	}
	e := &Entry{Key: k, Revision: r.sequence, WrittenAt: r.time}
	if err := e.decode(r.data, detail); err != nil {
		return nil, s.unreadable(r, err)
	}
	if name := e.stored.objects.entry; name != "" {
		value, err := s.object(ctx, r, name)
		if err != nil {
			return nil, err
		}
		if err := e.decode(value, detail); err != nil {
			return nil, s.unreadable(r, err)
		}
		e.stored.objects.entry = name
	}
	if detail == Whole {
		err = s.loadPayloads(ctx, r, e)
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

func (s *Store) loadPayloads(ctx context.Context, r record, e *Entry) (err error) {
	if name := e.stored.objects.payload; name != "" {
		e.Payload, err = s.object(ctx, r, name)
	}
	if name := e.stored.objects.edited; name != "" && err == nil {
		e.Edited, err = s.object(ctx, r, name)
	}
	return err
}

// object reads an object that the record r names.
func (s *Store) object(ctx context.Context, r record, name string) ([]byte, error) {
	data, lost := s.objects.Get(ctx, name)
	if !errors.Is(lost, ErrNotFound) && !errors.Is(lost, errDamaged) {
		return data, lost
	}
	current, err := s.isCurrent(ctx, r)
	switch {
	case err != nil:
		return nil, err
	case !current:
		return nil, ErrChanged
	}
	// The cause is kept as text: the entry must not pass for ErrNotFound.
	return nil, s.unreadable(r, errors.New(lost.Error()))
}

func (s *Store) unreadable(r record, cause error) error {
	return &UnreadableError{Bucket: s.bucket, Key: r.subject[len(s.prefix):], Revision: r.sequence, Err: cause}
}
