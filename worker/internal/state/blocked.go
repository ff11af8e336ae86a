package state

import (
	"context"
	"time"

	"github.com/redrive-nats/redrive/store"
)

// Blocked is an order key whose messages are held behind an entry. It is there
// to be shown; the lane's cursor is what holds them.
type Blocked struct {
	Entry    store.Key `json:"entry"`
	OrderKey string    `json:"order_key"`
	// Lane is the key's name in subjects, as in queue.Lanes.
	Lane  string    `json:"lane"`
	Since time.Time `json:"since"`
	// Done counts the finished messages that queue.Lanes still includes.
	Done int `json:"done,omitempty"`
}

// BlockedKey is the record key of a Blocked. The parts may be wildcards.
func BlockedKey(flow, receiver, lane string) string {
	return "blocked." + Pair(flow, receiver) + "." + lane
}

// Blocked lists a receiver's blocked keys, longest blocked first, up to limit.
// Count with BlockedKey gives their number.
func (s *State) Blocked(ctx context.Context, flow, receiver string, limit int) ([]Blocked, error) {
	var all []Blocked
	err := Each(ctx, s, BlockedKey(flow, receiver, "*"), func(r *Record[Blocked]) bool {
		all = append(all, r.Value)
		return len(all) < limit
	})
	return all, err
}
