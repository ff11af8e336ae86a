package timer

import (
	"context"
	"slices"
	"time"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// rescanEvery is how often a tick starts from the beginning, which finds the
// entries whose tickets someone deleted.
const rescanEvery = time.Hour

// progress is shared by all replicas. A failed redrive moves its entry to the end
// of the bucket, so reading on from After takes the least recently tried, and
// passes each hopeless entry once and not on every tick.
type progress struct {
	Tick time.Time `json:"tick"`
	// After is a revision for each receiver, so that one can fall behind alone.
	After map[string]uint64 `json:"after"`
	// Again says how often each receiver is to start over once it has reached the end.
	Again map[string]int `json:"again,omitempty"`
	// Last is the bucket's end at the latest tick.
	Last uint64 `json:"last,omitempty"`
	// Basis is what After depends on, and Scanned when it last was empty.
	Basis   string    `json:"basis"`
	Scanned time.Time `json:"scanned"`
}

func progressKey(flow string) string { return "timer." + flow }

// Revisit has the timer come back to an entry whose redrive failed without moving it.
func Revisit(ctx context.Context, s *state.State, k store.Key) error {
	_, _, err := state.Change(ctx, s, progressKey(k.Flow), func(p *progress) bool {
		// Twice, because the first pass can find the failed redrive's ticket still there.
		const passes = 2
		if p.Again == nil {
			p.Again = map[string]int{}
		}
		news := p.Again[k.Receiver] != passes
		p.Again[k.Receiver] = passes
		return news
	})
	return err
}

// begin moves on to a tick, and returns the receivers that have entries to look
// at up to the revision last. It returns none if the tick is taken.
func (p *progress) begin(tick time.Time, basis string, receivers []string, last uint64) []string {
	if !p.Tick.Before(tick) {
		return nil
	}
	if p.Tick = tick; p.Basis != basis || tick.Sub(p.Scanned) > rescanEvery {
		p.After, p.Basis, p.Scanned = map[string]uint64{}, basis, tick
	}
	for receiver, passes := range p.Again {
		if passes > 0 && p.After[receiver] >= p.Last {
			p.After[receiver], p.Again[receiver] = 0, passes-1
		}
	}
	p.Last = last
	return slices.DeleteFunc(receivers, func(receiver string) bool { return p.After[receiver] >= last })
}

// merge takes in how far a tick has read, unless a later one has begun anew.
func (p *progress) merge(read *progress) bool {
	if !p.Scanned.Equal(read.Scanned) {
		return false
	}
	for receiver, after := range read.After {
		p.After[receiver] = max(p.After[receiver], after)
	}
	return true
}
