package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// Objects is the NATS object store for what does not fit into one message.
type Objects struct {
	bucket string
	stream *stream
	// chunks and metas are the prefixes of its two kinds of subject.
	chunks, metas string
}

const (
	chunkBytes = 128 << 10
	// maxObjectName keeps the subject that encodes a name under the server's limit.
	maxObjectName = 2048
)

var errDamaged = errors.New("damaged")

func newObjects(js jetstream.JetStream, bucket string) *Objects {
	return &Objects{bucket, newStream(js, "OBJ_"+bucket), "$O." + bucket + ".C.", "$O." + bucket + ".M."}
}

// Put stores an object, in place of any that has the name.
func (o *Objects) Put(ctx context.Context, name string, data []byte) error {
	bucket, err := o.stream.js.ObjectStore(ctx, o.bucket)
	if err == nil {
		chunk := max(min(chunkBytes, int(o.stream.js.Conn().MaxPayload()), len(data)), 1)
		meta := jetstream.ObjectMeta{Name: name, Opts: &jetstream.ObjectMetaOptions{ChunkSize: uint32(chunk)}}
		_, err = bucket.Put(ctx, meta, bytes.NewReader(data))
	}
	if err != nil {
		return fmt.Errorf("put object %s into %s: %w", name, o.bucket, err)
	}
	return nil
}

// Get reads an object and checks its digest, or fails with ErrNotFound. It asks
// the leader, where nats.go would ask a replica that may not have the object yet.
func (o *Objects) Get(ctx context.Context, name string) ([]byte, error) {
	var tried string
	for {
		info, _, err := o.meta(ctx, name)
		if err == nil && info.NUID == tried {
			err = errDamaged
		}
		if err != nil {
			return nil, fmt.Errorf("object %.200s in %s: %w", name, o.bucket, err)
		}
		// The chunks also go when a Put replaces the object, so look once more.
		if data, err := o.content(ctx, info); !errors.Is(err, errDamaged) {
			return data, err
		}
		tried = info.NUID
	}
}

// Remove deletes an object and leaves no marker. An absent one is no error.
func (o *Objects) Remove(ctx context.Context, name string) error {
	info, r, err := o.meta(ctx, name)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if _, err := o.stream.purge(ctx, r.subject, r.sequence); err != nil {
		return err
	}
	_, err = o.stream.purge(ctx, o.chunks+info.NUID, 0)
	return err
}

func (o *Objects) meta(ctx context.Context, name string) (*jetstream.ObjectInfo, record, error) {
	if len(name) > maxObjectName {
		return nil, record{}, ErrNotFound
	}
	r, err := o.stream.last(ctx, o.metas+base64.URLEncoding.EncodeToString([]byte(name)))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		err = ErrNotFound
	}
	if err != nil {
		return nil, r, err
	}
	info, err := parseMeta(r)
	return info, r, err
}

func parseMeta(r record) (*jetstream.ObjectInfo, error) {
	var info jetstream.ObjectInfo
	switch err := json.Unmarshal(r.data, &info); {
	case err != nil, !ValidPart(info.NUID):
		return nil, errDamaged
	case info.Deleted:
		return nil, ErrNotFound
	}
	return &info, nil
}

func (o *Objects) content(ctx context.Context, info *jetstream.ObjectInfo) ([]byte, error) {
	data := make([]byte, 0, min(info.Size, 64<<20))
	var after uint64
	for range info.Chunks {
		chunk, err := o.stream.next(ctx, o.chunks+info.NUID, after)
		if errors.Is(err, ErrNotFound) {
			return nil, errDamaged
		}
		if err != nil {
			return nil, err
		}
		data, after = append(data, chunk.data...), chunk.sequence
	}
	digest := sha256.New()
	digest.Write(data)
	if jetstream.GetObjectDigestValue(digest) != info.Digest {
		return nil, errDamaged
	}
	return data, nil
}
