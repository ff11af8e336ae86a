package admin

import (
	"context"
	"strings"

	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

const (
	blockedShown = 100
	// lanesRead bounds the records that are read to learn how far lanes have
	// come. Further lanes count the finished messages of their first segment too.
	lanesRead = 500
)

// countBlocked returns the set of blocked lanes.
func (a *Admin) countBlocked(ctx context.Context, row *ReceiverStatus, lanes map[string]int) (map[string]bool, error) {
	blocked, err := a.lanesWith(ctx, state.BlockedKey(row.Flow, row.Receiver, "*"))
	if err != nil || len(blocked) == 0 {
		return nil, err
	}
	for lane := range blocked {
		row.Held += lanes[lane]
	}
	row.BlockedKeys = len(blocked)
	records, err := a.state.Blocked(ctx, row.Flow, row.Receiver, lanesRead)
	for _, b := range records {
		done := min(b.Done, lanes[b.Lane])
		if blocked[b.Lane] {
			row.Held -= done
		}
		if len(row.Blocked) < blockedShown {
			row.Blocked = append(row.Blocked, BlockedKey{b.OrderKey, b.Entry.String(), b.Since, lanes[b.Lane] - done})
		}
	}
	return blocked, err
}

// doneInLanes counts the finished messages that unblocked lanes still hold.
func (a *Admin) doneInLanes(ctx context.Context, q *queue.Queue, receiver string, lanes map[string]int, blocked map[string]bool) (int, error) {
	started, err := a.lanesWith(ctx, q.CursorKey(receiver, "*"))
	if err != nil {
		return 0, err
	}
	done, read := 0, 0
	for lane := range started {
		if blocked[lane] || lanes[lane] < 2 {
			continue
		}
		n, err := a.doneInLane(ctx, q, receiver, lane)
		if done, read = done+n, read+1; err != nil || read == lanesRead {
			return done, err
		}
	}
	return done, nil
}

func (a *Admin) doneInLane(ctx context.Context, q *queue.Queue, receiver, lane string) (int, error) {
	cursor, err := state.Load[queue.Progress](ctx, a.state, q.CursorKey(receiver, lane))
	if err != nil || cursor.Value.Done == 0 {
		return 0, err
	}
	// The cursor may still be about a segment that has been dropped.
	first, err := q.Head(ctx, receiver, lane)
	if first == nil || first.Name() != cursor.Value.Segment {
		return 0, err
	}
	return cursor.Value.Done, nil
}

// lanesWith gives the lanes that have a record, whose key ends in the lane.
func (a *Admin) lanesWith(ctx context.Context, filter string) (map[string]bool, error) {
	subjects, err := a.client.Subjects(ctx, a.names.StateStream(), a.names.Record(filter))
	lanes := make(map[string]bool, len(subjects))
	for subject := range subjects {
		lanes[subject[strings.LastIndexByte(subject, '.')+1:]] = true
	}
	return lanes, err
}
