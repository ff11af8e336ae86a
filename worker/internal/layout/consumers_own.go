package layout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
)

// recountedKey holds Recounted in a consumer's metadata.
const recountedKey = "redrive.recounted"

// EnsureOwn is Ensure on one of Redrive's work queues, where a consumer that
// starts again only sees once more what is unfinished.
//
// A replicated consumer keeps its state in memory. A node that restores that state
// from disk can come to refuse its leader's snapshot, and then deletes messages
// that await a retry. See "Consumers in a cluster" in docs/architecture.md.
func (c Consumer) EnsureOwn(ctx context.Context, s jetstream.Stream) (*jetstream.ConsumerInfo, error) {
	stream := s.CachedInfo()
	c.inMemory = stream.Config.Replicas > 1
	c.metadata = map[string]string{recountedKey: strconv.FormatUint(stream.State.LastSeq, 10)}
	info, err := c.Ensure(ctx, s, nil)
	if err == nil && info.Config.MemoryStorage != c.inMemory {
		// The stream's replicas were changed, and a consumer's storage cannot be.
		if err = Remove(ctx, s, info.Name); err == nil {
			info, err = c.Ensure(ctx, s, nil)
		}
	}
	if err != nil || !mayHaveForgotten(stream, info) {
		return info, err
	}
	config := info.Config
	config.Metadata = map[string]string{}
	maps.Copy(config.Metadata, info.Config.Metadata)
	maps.Copy(config.Metadata, c.metadata)
	updated, err := s.UpdateConsumer(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("note that the consumer %s of the stream %s starts again: %w", info.Name, c.Stream, err)
	}
	return updated.CachedInfo(), nil
}

// mayHaveForgotten reports whether a consumer has delivered nothing, though there
// are messages from before its election. Only the first worker to come back can
// see that, so it must note it before it pulls.
func mayHaveForgotten(stream *jetstream.StreamInfo, c *jetstream.ConsumerInfo) bool {
	if !c.Config.MemoryStorage || c.Delivered.Consumer > 0 || c.NumPending == 0 || c.Cluster == nil || c.Cluster.LeaderSince == nil {
		return false
	}
	return stream.State.FirstTime.Before(*c.Cluster.LeaderSince) && Recounted(c) < stream.State.LastSeq
}

// Recounted is the stream's last sequence when a consumer began to count. A message
// up to there may have been delivered more often than its count says.
func Recounted(c *jetstream.ConsumerInfo) uint64 {
	seq, _ := strconv.ParseUint(c.Config.Metadata[recountedKey], 10, 64) // zero on a user's stream
	return seq
}

// Remove deletes a consumer, unless another worker has.
func Remove(ctx context.Context, s jetstream.Stream, name string) error {
	if err := s.DeleteConsumer(ctx, name); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return fmt.Errorf("replace the consumer %s of the stream %s: %w", name, s.CachedInfo().Config.Name, err)
	}
	return nil
}
