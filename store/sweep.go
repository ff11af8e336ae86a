package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// orphanAge is how long an object may wait for the entry that names it.
const orphanAge = time.Minute

// Sweep removes what the nats CLI and crashed writers leave behind: markers, the
// earlier values of entries, objects of this bucket that no entry names, and
// chunks of unfinished objects.
// It touches no other object. Any number of replicas may sweep at once. The
// first call reads every key; later ones only those written since.
func (s *Store) Sweep(ctx context.Context) error {
	if err := s.sweepKeys(ctx); err != nil {
		return err
	}
	return s.sweepObjects(ctx, orphanAge)
}

// position is a revision of one incarnation of a bucket.
type position struct {
	created  time.Time
	revision uint64
}

func (s *Store) sweepKeys(ctx context.Context) error {
	info, err := s.kv.info(ctx)
	if err != nil {
		return err
	}
	w := walk{stream: s.kv, filter: s.prefix + ">", end: info.State.LastSeq, headersOnly: true}
	if swept := s.swept.Load(); swept != nil && swept.created.Equal(info.Created) {
		w.after = swept.revision
	}
	if w.after >= w.end {
		return nil
	}
	err = w.toEnd(ctx, func(r record) error {
		if r.marker || r.foreign && hasSuperseded(info) {
			return s.sweepKey(ctx, r)
		}
		return nil
	})
	if err == nil {
		w.after = w.end
	}
	s.swept.Store(&position{info.Created, w.after})
	return err
}

// sweepKey removes a marker with all before it, or what came before a readable entry.
func (s *Store) sweepKey(ctx context.Context, r record) error {
	k, err := ParseKey(r.subject[len(s.prefix):])
	if err != nil {
		return nil //nolint:nilerr // It is no key of ours.
	}
	upTo := r.sequence
	if !r.marker {
		e, err := s.Get(ctx, k)
		if err != nil || e.Revision == 1 {
			return unlessAboutEntry(err)
		}
		upTo = e.Revision - 1
	}
	_, err = s.kv.purge(ctx, r.subject, upTo)
	return err
}

func unlessAboutEntry(err error) error {
	if isUnreadable(err) || errors.Is(err, ErrNotFound) || errors.Is(err, ErrChanged) {
		return nil
	}
	return err
}

func (s *Store) sweepObjects(ctx context.Context, age time.Duration) error {
	o := s.objects
	// Chunks are listed before metas, so that a finished object is never without its meta.
	info, err := o.stream.subjects(ctx, o.chunks+">")
	if err != nil || info.State.Msgs == 0 {
		return err
	}
	unclaimed, cutoff := info.State.Subjects, info.TimeStamp.Add(-age)
	w := walk{stream: o.stream, filter: o.metas + ">", end: info.State.LastSeq}
	err = w.run(ctx, func(r record) error {
		meta, err := parseMeta(r)
		if err != nil {
			return nil //nolint:nilerr // Deleted or foreign: it claims no chunks.
		}
		delete(unclaimed, o.chunks+meta.NUID)
		if r.time.After(cutoff) {
			return nil
		}
		return s.sweepObject(ctx, meta)
	})
	if err != nil {
		return err
	}
	// A Put that is merely slow must not lose its chunks, so they get ten times as long.
	return o.sweepChunks(ctx, unclaimed, info.TimeStamp.Add(-10*age))
}

func (s *Store) sweepObject(ctx context.Context, meta *jetstream.ObjectInfo) error {
	k, ours := s.objectOwner(meta.Name)
	if !ours {
		return nil
	}
	r, err := s.current(ctx, s.prefix+k.String())
	if err == nil {
		var e *Entry
		if e, err = s.read(ctx, r, Summary); err == nil {
			if names := e.stored.objects.all(); slices.Contains(names[:], meta.Name) {
				return nil
			}
		}
	}
	if err == nil || errors.Is(err, ErrNotFound) {
		return s.objects.Remove(ctx, meta.Name)
	}
	return unlessAboutEntry(err)
}

func (o *Objects) sweepChunks(ctx context.Context, subjects map[string]uint64, cutoff time.Time) error {
	for subject := range subjects {
		r, err := o.stream.last(ctx, subject)
		if err == nil && r.time.Before(cutoff) {
			_, err = o.stream.purge(ctx, subject, 0)
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}
