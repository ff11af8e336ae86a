package layout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// countsFromKey holds, in a consumer's metadata, when it last lost its state.
const countsFromKey = "redrive.counts_from"

// EnsureOwn is Ensure on one of Redrive's work queues, where a consumer that
// starts again only sees once more what is unfinished.
//
// A replicated consumer keeps its state in memory. A node that restores that state
// from disk can come to refuse its leader's snapshot, and then deletes messages
// that await a retry. See "Consumers in a cluster" in docs/architecture.md.
func (c Consumer) EnsureOwn(ctx context.Context, s jetstream.Stream) (*jetstream.ConsumerInfo, error) {
	c.inMemory = s.CachedInfo().Config.Replicas > 1
	info, err := c.Ensure(ctx, s, nil)
	if err == nil && info.Config.MemoryStorage != c.inMemory {
		// The stream's replicas were changed, and a consumer's storage cannot be.
		if err = Remove(ctx, s, info.Name); err == nil {
			info, err = c.Ensure(ctx, s, nil)
		}
	}
	if err != nil || !mayHaveForgotten(s.CachedInfo(), info) {
		return info, err
	}
	config := info.Config
	config.Metadata = map[string]string{}
	maps.Copy(config.Metadata, info.Config.Metadata)
	config.Metadata[countsFromKey] = info.Cluster.LeaderSince.Format(time.RFC3339Nano)
	updated, err := s.UpdateConsumer(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("note that the consumer %s of the stream %s starts again: %w", info.Name, c.Stream, err)
	}
	return updated.CachedInfo(), nil
}

// mayHaveForgotten reports whether a consumer has delivered nothing, though its
// stream has messages from before its election. Only the first worker to come
// back can see that, so it must note it before it pulls.
func mayHaveForgotten(stream *jetstream.StreamInfo, c *jetstream.ConsumerInfo) bool {
	if !c.Config.MemoryStorage || c.Delivered.Consumer > 0 || c.Cluster == nil || c.Cluster.LeaderSince == nil {
		return false
	}
	elected := *c.Cluster.LeaderSince
	return stream.State.Msgs > 0 && stream.State.FirstTime.Before(elected) && CountsFrom(c).Before(elected)
}

// CountsFrom is the time since which a consumer has counted deliveries. An older
// message may have been delivered more often than its count says.
func CountsFrom(c *jetstream.ConsumerInfo) time.Time {
	if noted, err := time.Parse(time.RFC3339Nano, c.Config.Metadata[countsFromKey]); err == nil {
		return noted
	}
	return c.Created
}

// Remove deletes a consumer, unless another worker has.
func Remove(ctx context.Context, s jetstream.Stream, name string) error {
	if err := s.DeleteConsumer(ctx, name); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return fmt.Errorf("replace the consumer %s of the stream %s: %w", name, s.CachedInfo().Config.Name, err)
	}
	return nil
}
