package pull

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/layout"
)

// Binding identifies the consumer that a source reads.
type Binding = jetstream.ConsumerInfo

// Bind finds a source's consumer, and creates it and its stream if they are gone.
// It is not called twice at once.
type Bind func(context.Context) (*Binding, error)

// leaderlessFor is how long a consumer may stay without a leader while its stream
// has one. That is two elections at their slowest.
const leaderlessFor = 20 * time.Second

// Own binds to a consumer of one of Redrive's own streams.
//
// It replaces one that stays without a leader: copies that a restart has emptied
// elect none until every node is back, and the stream needs only a majority.
func Own(p *layout.Provisioner, stream jetstream.StreamConfig, c layout.Consumer) Bind {
	// These are the first and the last of a row of failures.
	var first, last time.Time
	return func(ctx context.Context) (*Binding, error) {
		if time.Since(last) > leaderlessFor/4 {
			first = time.Now()
		}
		last = time.Time{}
		s, err := p.Ensure(ctx, stream)
		if err != nil {
			return nil, err
		}
		b, err := c.EnsureOwn(ctx, s)
		if cluster := s.CachedInfo().Cluster; err == nil || cluster == nil || cluster.Leader == "" || len(cluster.Replicas) == 0 {
			return b, err
		}
		if time.Since(first) > leaderlessFor && broker.IsUnavailable(err) {
			return nil, errors.Join(err, layout.Remove(ctx, s, c.Name(s)))
		}
		last = time.Now()
		return nil, err
	}
}

// Filters lists the subjects that a consumer reads.
func Filters(b *Binding) []string {
	if len(b.Config.FilterSubjects) > 0 {
		return b.Config.FilterSubjects
	}
	return []string{cmp.Or(b.Config.FilterSubject, ">")}
}
