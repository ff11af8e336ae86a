package store

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/store/jsapi"
)

// Create stores a new entry and sets e.Revision, or fails with ErrExists.
// After any other error the entry may or may not be there; call it again.
func (s *Store) Create(ctx context.Context, e *Entry) error {
	if e.stored.summary || e.stored.objects.payload != "" && e.Payload == nil {
		return errPartial
	}
	e.Revision, e.stored = 0, footprint{}
	for {
		if err := s.write(ctx, e); !errors.Is(err, ErrChanged) {
			return err
		}
		r, err := s.kv.last(ctx, s.prefix+e.String())
		switch {
		case errors.Is(err, ErrNotFound):
			// A rival's write is still in flight, or its entry is gone again.
		case err != nil:
			return err
		case !r.marker:
			return ErrExists
		default:
			if _, err := s.kv.purge(ctx, r.subject, r.sequence); err != nil {
				return err
			}
		}
	}
}

// Update rewrites an entry that is still at e.Revision and sets the new
// revision, or fails with ErrChanged. So it never brings back a discarded entry.
func (s *Store) Update(ctx context.Context, e *Entry) error {
	switch {
	case e.stored.summary:
		return errPartial
	case e.Revision == 0:
		return errNoRevision
	}
	return s.write(ctx, e)
}

var (
	errPartial    = errors.New("an entry that was read only in part cannot be written")
	errNoRevision = errors.New("the entry has no revision")
)

var lines = sync.Pool{New: func() any { return new(line) }}

// write puts the objects and then the value, if the key is at e.Revision.
// Every object gets a name of its own, so rival writers never share a new one.
func (s *Store) write(ctx context.Context, e *Entry) error {
	if !e.valid() {
		return notAKey(e.String())
	}
	room, err := s.room(ctx)
	if err != nil {
		return err
	}
	buffer := lines.Get().(*line)
	defer lines.Put(buffer)
	p := s.pack(e, (*buffer)[:0], room)
	*buffer = p.value

	revision, err := s.commit(ctx, e, &p)
	if err != nil {
		return err
	}
	s.removeObjects(ctx, e.Key, e.stored.objects.without(p.names))
	e.Revision, e.stored.objects, e.stored.edits = revision, p.names, e.Edits
	if e.stored.origin == 0 {
		e.stored.origin = revision
	}
	return nil
}

func (s *Store) commit(ctx context.Context, e *Entry, p *packed) (uint64, error) {
	if err := p.upload(ctx, s.objects); err != nil {
		s.removeObjects(ctx, e.Key, p.names.without(e.stored.objects))
		return 0, err
	}
	ack, err := s.kv.api.Call(ctx, &nats.Msg{Subject: s.putPrefix + e.String(), Header: jsapi.Replace(e.Revision), Data: p.value})
	if err == nil {
		return ack.Seq, p.restoreIfLate(ctx, s.objects)
	}
	// Without a refusal the value may have landed, so its objects are left to Sweep.
	if code := jsapi.Code(err); code != 0 {
		s.removeObjects(ctx, e.Key, p.names.without(e.stored.objects))
		if code == jetstream.JSErrCodeStreamWrongLastSequence || code == jetstream.JSErrCodeStreamWrongLastSequenceConstant {
			return 0, ErrChanged
		}
	}
	return 0, fmt.Errorf("write to bucket %s: %w", s.bucket, err)
}

// room is the size of the largest value that the server and the bucket take.
func (s *Store) room(ctx context.Context) (int, error) {
	const header = 100 // the longest that jsapi.Replace gives
	t, err := s.kv.traits(ctx)
	if err != nil {
		return 0, err
	}
	limit := int(s.kv.js.Conn().MaxPayload())
	if t.maxValue > 0 {
		limit = min(limit, t.maxValue)
	}
	return limit - header, nil
}
