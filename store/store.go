package store

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/flows"
)

// Options says which bucket a Store works on.
type Options struct {
	// Bucket is the KV bucket. Empty is the one named after the namespace.
	Bucket string
	// Namespace gives the object store its name, <namespace>_payloads. Default "redrive".
	Namespace string
}

// Store is one bucket of entries. It is safe for concurrent use. While the
// bucket does not exist, reads fail with jetstream.ErrStreamNotFound.
type Store struct {
	bucket string
	kv     *stream
	// prefix and a key make a subject. putPrefix reaches it across a domain.
	prefix, putPrefix string
	objects           *Objects
	// swept is how far Sweep has looked for markers.
	swept atomic.Pointer[position]
}

// Open does no I/O, and creates nothing.
func Open(js jetstream.JetStream, o Options) *Store {
	namespace := cmp.Or(o.Namespace, flows.DefaultNamespace)
	s := &Store{bucket: cmp.Or(o.Bucket, namespace)}
	s.kv = newStream(js, "KV_"+s.bucket)
	s.prefix = "$KV." + s.bucket + "."
	s.putPrefix = s.prefix
	if s.kv.api.Prefix != jetstream.DefaultAPIPrefix {
		s.putPrefix = s.kv.api.Prefix + s.prefix
	}
	s.objects = newObjects(js, namespace+"_payloads")
	return s
}

// Bucket is the name of the KV bucket.
func (s *Store) Bucket() string { return s.bucket }

// Objects is the object store that all buckets of the namespace share.
func (s *Store) Objects() *Objects { return s.objects }

// Streams gives the streams of the bucket and of the object store, as nats.go
// would make them. Create each if it is absent, and leave an existing one as it is.
//
// The bucket has a history of 2, though Update leaves only one value. A value
// that the history limit removes gets no tombstone on disk: if its successor is
// deleted and the server then crashes, it is back. A rollup or purge writes one.
func (s *Store) Streams() []jetstream.StreamConfig {
	return []jetstream.StreamConfig{{
		Name:              s.kv.name,
		Description:       "Redrive data store: escalated messages",
		Subjects:          []string{s.prefix + ">"},
		MaxMsgsPerSubject: 2,
		MaxBytes:          -1,
		MaxMsgSize:        -1,
		MaxMsgs:           -1,
		MaxConsumers:      -1,
		Duplicates:        2 * time.Minute,
		Discard:           jetstream.DiscardNew,
		AllowRollup:       true,
		AllowDirect:       true,
		DenyDelete:        true,
	}, {
		Name:        s.objects.stream.name,
		Description: "Redrive: payloads too large for one message",
		Subjects:    []string{s.objects.chunks + ">", s.objects.metas + ">"},
		MaxBytes:    -1,
		Discard:     jetstream.DiscardNew,
		AllowRollup: true,
		AllowDirect: true,
	}}
}

// Size describes a bucket at one moment. While it stays equal, nothing has changed.
type Size struct {
	// Values includes markers and what is not an entry.
	Values, Bytes uint64
	// Revision starts again from 1 in a bucket that was deleted and made anew.
	Revision uint64
	Created  time.Time
}

// Size costs one request, however large the bucket is.
func (s *Store) Size(ctx context.Context) (Size, error) {
	info, err := s.kv.info(ctx)
	if err != nil {
		return Size{}, err
	}
	return Size{info.State.Msgs, info.State.Bytes, info.State.LastSeq, info.Created.UTC()}, nil
}
