package store

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"
)

// objectNames lists the parts of an entry that are in the object store.
type objectNames struct{ payload, edited, entry string }

func (n objectNames) all() [3]string { return [3]string{n.payload, n.edited, n.entry} }

// without drops the names that other has too.
func (n objectNames) without(other objectNames) objectNames {
	unless := func(name, same string) string {
		if name == same {
			return ""
		}
		return name
	}
	return objectNames{unless(n.payload, other.payload), unless(n.edited, other.edited), unless(n.entry, other.entry)}
}

// packed is an entry, cut up to fit.
type packed struct {
	value line
	names objectNames
	// fresh holds the objects that are not in the object store yet.
	fresh   map[string][]byte
	started time.Time
}

// pack moves parts into objects until the value fits: the larger payload, the
// other, and at last the rest. Objects of the previous revision are used again.
func (s *Store) pack(e *Entry, buffer line, room int) packed {
	p := packed{value: buffer, names: objectNames{payload: e.stored.objects.payload}}
	if e.Edits == e.stored.edits {
		p.names.edited = e.stored.objects.edited
	}
	fits := func() bool {
		p.value = e.encode(p.value[:0], p.names)
		return len(p.value) <= room
	}
	if fits() {
		return p
	}
	parts := []struct {
		name *string
		data []byte
	}{{&p.names.payload, e.Payload}, {&p.names.edited, e.Edited}}
	if e.Edits == 0 {
		parts = parts[:1]
	} else if len(e.Edited) > len(e.Payload) {
		slices.Reverse(parts)
	}
	for _, part := range parts {
		if *part.name != "" {
			continue
		}
		if *part.name = p.add(s.objectPrefix(e.Key), part.data); fits() {
			return p
		}
	}
	p.names.entry = p.add(s.objectPrefix(e.Key), p.value)
	if p.value = e.encodeStub(nil, p.names.entry, 200); len(p.value) > room {
		p.value = e.encodeStub(nil, p.names.entry, 0)
	}
	return p
}

func (p *packed) add(prefix string, data []byte) (name string) {
	if p.fresh == nil {
		p.fresh, p.started = map[string][]byte{}, time.Now()
	}
	name = prefix + rand.Text()[:12]
	p.fresh[name] = data
	return name
}

func (p *packed) upload(ctx context.Context, objects *Objects) error {
	for name, data := range p.fresh {
		if err := objects.Put(ctx, name, data); err != nil {
			return err
		}
	}
	return nil
}

// restoreIfLate puts the objects again if the writer was held up for so long
// that Sweep may have taken them for orphans.
func (p *packed) restoreIfLate(ctx context.Context, objects *Objects) error {
	if p.fresh == nil || time.Since(p.started) < orphanAge/2 {
		return nil
	}
	return p.upload(ctx, objects)
}

// objectPrefix starts the names of an entry's objects, so that Sweep can find
// the entry of an object.
func (s *Store) objectPrefix(k Key) string { return s.bucket + "/" + k.String() + "/" }

// objectOwner gives the entry in this bucket that an object was put for.
func (s *Store) objectOwner(name string) (Key, bool) {
	rest, ours := strings.CutPrefix(name, s.bucket+"/")
	key, _, named := strings.Cut(rest, "/")
	k, err := ParseKey(key)
	return k, ours && named && err == nil
}

// removeObjects spares objects of other entries, which a value that was copied
// by hand would name. What it fails to remove is left to Sweep.
func (s *Store) removeObjects(ctx context.Context, k Key, names objectNames) {
	for _, name := range names.all() {
		if name != "" && strings.HasPrefix(name, s.objectPrefix(k)) {
			_ = s.objects.Remove(ctx, name)
		}
	}
}
