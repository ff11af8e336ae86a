package dispatch

import (
	"context"
	"errors"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker/internal/layout"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/queue"
)

// Existing binds to the stream that a flow names. It adds a consumer and changes
// nothing else there.
func Existing(q *queue.Queue, f *flows.Flow, c layout.Consumer) pull.Bind {
	aligned := false
	return func(ctx context.Context) (*pull.Binding, error) {
		s, err := q.Client.JS.Stream(ctx, f.Stream)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			return nil, layout.Unfitf("the flow %s reads the stream %s, which does not exist: create it, or remove `stream` and `start`", f.Name, f.Stream)
		}
		if err == nil {
			err = checkSubjects(f, s.CachedInfo().Config)
		}
		if err != nil {
			return nil, err
		}
		info, err := c.Ensure(ctx, s, func() (uint64, error) { return start(ctx, q, f, s, c.Name(s)) })
		// Only at first, or replicas with different files would undo each other.
		if err == nil && !aligned {
			info, err = c.Refilter(ctx, s, info)
			aligned = err == nil
		}
		return info, err
	}
}

// checkSubjects refuses a subject that the stream can never hold.
func checkSubjects(f *flows.Flow, c jetstream.StreamConfig) error {
	if c.Mirror != nil || len(c.Sources) > 0 || c.SubjectTransform != nil {
		return nil
	}
	for _, subject := range f.Subjects {
		if !slices.ContainsFunc(c.Subjects, func(held string) bool { return flows.SubjectsOverlap(subject, held) }) {
			return layout.Unfitf("the flow %s reads %q from the stream %s, which holds only %q", f.Name, subject, c.Name, c.Subjects)
		}
	}
	return nil
}

// start says where a new consumer begins. `start` counts once: after that, a
// deleted consumer goes on from the position, and a recreated stream is read whole.
func start(ctx context.Context, q *queue.Queue, f *flows.Flow, s jetstream.Stream, consumer string) (uint64, error) {
	info := s.CachedInfo()
	workQueue := info.Config.Retention == jetstream.WorkQueuePolicy
	p, err := readPosition(ctx, q, f.Stream)
	if err != nil {
		return 0, err
	}
	if p.revision == 0 {
		if f.Start == flows.StartNew && workQueue && info.State.Msgs > 0 {
			return 0, layout.Unfitf("the flow %s has `start: new`, but %s is a work queue with a backlog, which NATS delivers only from the beginning: use `start: all`", f.Name, f.Stream)
		}
		if p.Consumer = consumer; f.Start == flows.StartNew {
			p.Through = info.State.LastSeq
		}
		if err := p.commit(ctx, q.Batch()); isRoutine(err) {
			return start(ctx, q, f, s, consumer)
		} else if err != nil {
			return 0, err
		}
	}
	if workQueue || p.Consumer != consumer {
		return 0, nil
	}
	return p.Through + 1, nil
}
