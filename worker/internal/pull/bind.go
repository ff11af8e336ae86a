package pull

import (
	"cmp"
	"context"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/worker/internal/layout"
)

// Binding identifies the consumer that a source reads.
type Binding = jetstream.ConsumerInfo

// Bind finds a source's consumer, and creates it and its stream if they are gone.
type Bind func(context.Context) (*Binding, error)

// Own binds to a consumer of one of Redrive's own streams.
func Own(p *layout.Provisioner, stream jetstream.StreamConfig, c layout.Consumer) Bind {
	return func(ctx context.Context) (*Binding, error) {
		s, err := p.Ensure(ctx, stream)
		if err != nil {
			return nil, err
		}
		return c.Ensure(ctx, s, nil)
	}
}

// Filters lists the subjects that a consumer reads.
func Filters(b *Binding) []string {
	if len(b.Config.FilterSubjects) > 0 {
		return b.Config.FilterSubjects
	}
	return []string{cmp.Or(b.Config.FilterSubject, ">")}
}
