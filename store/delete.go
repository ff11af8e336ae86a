package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// Delete removes an entry that is still at e.Revision, with its objects, or
// fails with ErrChanged. It leaves no marker, and works on a full bucket. A
// value or marker that another client has written on top stays, and may go unnoticed.
func (s *Store) Delete(ctx context.Context, e *Entry) error {
	if !e.valid() {
		return notAKey(e.String())
	}
	if err := s.remove(ctx, e.String(), e.Revision); err != nil {
		return err
	}
	if e.stored.objects == (objectNames{}) {
		return nil
	}
	// A value that was put on top by hand may name the same objects.
	switch _, err := s.current(ctx, s.prefix+e.String()); {
	case err == nil:
		return ErrChanged
	case errors.Is(err, ErrNotFound):
		s.removeObjects(ctx, e.Key, e.stored.objects)
	}
	return nil
}

// DeleteUnreadable removes the value that u reports, or fails with ErrChanged.
// Sweep removes its objects.
func (s *Store) DeleteUnreadable(ctx context.Context, u *UnreadableError) error {
	if strings.ContainsAny(u.Key, "*>") {
		return fmt.Errorf("the key %q has a wildcard, so other entries would go with it", u.Key)
	}
	return s.remove(ctx, u.Key, u.Revision)
}

func (s *Store) remove(ctx context.Context, key string, revision uint64) error {
	if revision == 0 {
		return errNoRevision
	}
	removed, err := s.kv.purge(ctx, s.prefix+key, revision)
	if err == nil && !removed {
		return ErrChanged
	}
	return err
}
