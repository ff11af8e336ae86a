package state

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// rollCallWait bounds the wait for the first answer, if anyone listens at all.
	rollCallWait = 3 * time.Second
	// stragglerWait bounds the further wait for replicas that others count as live.
	stragglerWait = 700 * time.Millisecond
)

// Replica is a live worker's account of itself.
type Replica struct {
	ID      string    `json:"id"`
	Host    string    `json:"host"`
	Version string    `json:"version,omitempty"`
	Started time.Time `json:"started"`
	// Trouble is why it is not ready, or empty.
	Trouble string `json:"trouble,omitempty"`
	// Dispatches says for each of its flows whether it copies the messages to
	// the flow's queue. A flow with notifications also has its NotifyJob.
	Dispatches map[string]bool `json:"dispatches"`
	// Running counts the attempts under way, by Pair. It has a key for each
	// receiver that this replica can send and redrive to.
	Running map[string]int `json:"running,omitempty"`
	// Peers lists the replicas that it has heard from.
	Peers []string `json:"peers,omitempty"`
	// Leaving marks its last beat.
	Leaving bool `json:"leaving,omitempty"`
}

const notifySuffix = ".notify"

// NotifyJob names the dispatcher of a flow's notifications.
func NotifyJob(flow string) string { return flow + notifySuffix }

// Flows lists the flows that the replica runs.
func (r *Replica) Flows() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Dispatches)), func(job string) bool { return strings.HasSuffix(job, notifySuffix) })
}

// Replicas calls the roll and returns those that answer, by id. Each reads the
// switches before it answers.
func (s *State) Replicas(ctx context.Context) ([]Replica, error) {
	return s.ReplicasWithin(ctx, rollCallWait)
}

// ReplicasWithin is Replicas with another bound on the wait.
func (s *State) ReplicasWithin(ctx context.Context, limit time.Duration) ([]Replica, error) {
	nc := s.Client.NC
	answers, err := nc.SubscribeSync(nc.NewInbox())
	if err != nil {
		return nil, err
	}
	defer answers.Unsubscribe() //nolint:errcheck // fails only if the connection is gone
	if err := nc.PublishRequest(s.Names.Peers("call"), answers.Subject, nil); err != nil {
		return nil, err
	}
	wait, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	heard := map[string]Replica{}
	for !everyoneAnswered(heard) {
		m, err := answers.NextMsgWithContext(wait)
		if errors.Is(err, nats.ErrNoResponders) || (err != nil && wait.Err() != nil) {
			break
		}
		if err != nil {
			return nil, err
		}
		var r Replica
		if json.Unmarshal(m.Data, &r) == nil && r.ID != "" {
			if heard[r.ID] = r; len(heard) == 1 {
				// One that was killed is counted by the others for some seconds.
				defer time.AfterFunc(stragglerWait, cancel).Stop()
			}
		}
	}
	byID := func(a, b Replica) int { return strings.Compare(a.ID, b.ID) }
	return slices.SortedFunc(maps.Values(heard), byID), ctx.Err()
}

func everyoneAnswered(heard map[string]Replica) bool {
	for _, r := range heard {
		for _, id := range r.Peers {
			if _, ok := heard[id]; !ok {
				return false
			}
		}
	}
	return len(heard) > 0
}
