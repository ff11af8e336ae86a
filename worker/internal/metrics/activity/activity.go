// Package activity keeps the counts of the last day in the state stream, for all
// replicas together: one record per hour, which the server removes when it is old.
package activity

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// keep is how long a record outlives its last write.
const keep = 25 * time.Hour

// Counts says what happened in some time.
type Counts struct {
	// Completed counts messages, once for each receiver, and no notifications.
	Completed uint64 `json:"completed"`
	// Failed counts attempts.
	Failed uint64 `json:"failed"`
	// Escalated counts new entries.
	Escalated uint64 `json:"escalated"`
}

// Plus is the sum of two counts.
func (c Counts) Plus(d Counts) Counts {
	return Counts{c.Completed + d.Completed, c.Failed + d.Failed, c.Escalated + d.Escalated}
}

// Hour is the record of one hour.
type Hour struct {
	Start time.Time `json:"start"`
	// Minutes holds all flows by minute of the hour, and Flows all minutes by flow.
	Minutes map[int]Counts    `json:"minutes"`
	Flows   map[string]Counts `json:"flows"`
	// Added names the latest Report of each replica.
	Added map[string]time.Time `json:"added"`
}

// Report is what one replica has counted since its previous report, by flow.
type Report struct {
	Replica string
	At      time.Time
	Flows   map[string]Counts
}

// Add adds a report to its hour. After an error it may be called again with the
// same report, which then still counts once.
func Add(ctx context.Context, s *state.State, r *Report) error {
	start := r.At.UTC().Truncate(time.Hour)
	for {
		record, err := state.Load[Hour](ctx, s, "activity."+strconv.FormatInt(start.Unix(), 10))
		if err != nil || record.Value.Added[r.Replica].Equal(r.At) {
			return err
		}
		if record.Revision == 0 {
			record.Value = Hour{start, map[int]Counts{}, map[string]Counts{}, map[string]time.Time{}}
		}
		record.Value.add(r)
		if err := record.SaveFor(ctx, keep); !errors.Is(err, broker.ErrConflict) {
			return err
		}
	}
}

func (h *Hour) add(r *Report) {
	minute := r.At.UTC().Minute()
	for flow, counts := range r.Flows {
		h.Minutes[minute], h.Flows[flow] = h.Minutes[minute].Plus(counts), h.Flows[flow].Plus(counts)
	}
	h.Added[r.Replica] = r.At
}

// Hours reads the hours in which anything happened, in no order. One that is
// written meanwhile comes twice, the later state last.
func Hours(ctx context.Context, s *state.State, visit func(*Hour)) error {
	return state.Each(ctx, s, "activity.*", func(r *state.Record[Hour]) bool {
		visit(&r.Value)
		return true
	})
}
