package replica

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker/internal/pull"
)

// findReplies reads each receiver's correlate subjects from the streams that
// have them, and captures the rest in a stream of its own.
func (r *Replica) findReplies(ctx context.Context) error {
	found := map[*flows.Receiver]map[string][]string{}
	for _, receiver := range r.used() {
		if receiver.Correlate != nil {
			var err error
			if found[receiver], err = r.replyStreams(ctx, receiver); err != nil {
				return err
			}
		}
	}
	for receiver, streams := range found {
		for stream, subjects := range streams {
			r.add(r.Acks.ReadReplies(r.keeper, r.bindReplies(receiver.Name, stream, subjects), receiver))
		}
	}
	return nil
}

// replyStreams groups a receiver's correlate subjects by stream.
func (r *Replica) replyStreams(ctx context.Context, receiver *flows.Receiver) (map[string][]string, error) {
	streams := map[string][]string{}
	for _, subject := range receiver.Correlate.Subjects {
		owners, err := r.streamNames(ctx, jetstream.WithStreamListSubject(subject))
		if err != nil {
			return nil, err
		}
		if len(owners) == 0 {
			owners = []string{r.names.RepliesStream(receiver.Name)}
		}
		for _, stream := range owners {
			streams[stream] = append(streams[stream], subject)
		}
	}
	// Create it now, for the next receiver to find.
	if own := r.names.RepliesStream(receiver.Name); streams[own] != nil {
		if _, err := r.replyStream(ctx, receiver.Name, own, streams[own]); err != nil {
			return nil, err
		}
	}
	return streams, nil
}

func (r *Replica) bindReplies(receiver, stream string, subjects []string) pull.Bind {
	c := r.names.ReplyConsumer(receiver, stream, subjects)
	return func(ctx context.Context) (*pull.Binding, error) {
		s, err := r.replyStream(ctx, receiver, stream, subjects)
		if err != nil {
			return nil, err
		}
		info, err := c.Ensure(ctx, s, func() (uint64, error) {
			if s.CachedInfo().Config.Retention == jetstream.WorkQueuePolicy {
				return 0, nil
			}
			return s.CachedInfo().State.LastSeq + 1, nil
		})
		if err != nil {
			return nil, err
		}
		return c.Refilter(ctx, s, info)
	}
}

func (r *Replica) replyStream(ctx context.Context, receiver, stream string, subjects []string) (jetstream.Stream, error) {
	if stream != r.names.RepliesStream(receiver) {
		return r.client.JS.Stream(ctx, stream)
	}
	config := r.names.Replies(receiver, subjects)
	s, err := r.provisioner.Ensure(ctx, config)
	if err == nil {
		err = r.provisioner.Align(ctx, s, config)
	}
	return s, err
}
