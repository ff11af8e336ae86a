package admin

import (
	"sync"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
)

// Outcome is what became of an entry in Retry or Discard.
type Outcome string

const (
	// Delivered entries were redriven with success, and are gone.
	Delivered Outcome = "delivered"
	// Failed entries were redriven in vain, and stay.
	Failed Outcome = "failed"
	// Waiting entries were sent, and stay until the receiver acknowledges them.
	Waiting Outcome = "waiting"
	// Queued entries were handed to the workers, and the result was not awaited.
	Queued Outcome = "queued"
	// Skipped entries stay, because nothing can send them now.
	Skipped Outcome = "skipped"
	// Unreadable values stay as they are.
	Unreadable Outcome = "unreadable"
	// Discarded entries were removed unsent.
	Discarded Outcome = "discarded"
	// Gone entries were delivered or discarded by someone else meanwhile.
	Gone Outcome = "gone"
)

// Result is the outcome for one entry.
type Result struct {
	Key     string  `json:"key"`
	Bucket  string  `json:"bucket"`
	Outcome Outcome `json:"outcome"`
	// Error says why the entry failed, was skipped or is unreadable.
	Error  string       `json:"error,omitempty"`
	Reason flows.Reason `json:"reason,omitempty"`
}

func (e Entry) result(o Outcome, why string) Result {
	return Result{Key: e.String(), Bucket: e.Bucket, Outcome: o, Error: why}
}

// Totals counts results.
type Totals map[Outcome]int

// reporter counts results and hands them on, one at a time.
type reporter struct {
	mu     sync.Mutex
	totals Totals
	each   func(Result)
}

func newReporter(each func(Result)) *reporter { return &reporter{totals: Totals{}, each: each} }

func (r *reporter) add(result Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.totals[result.Outcome]++
	if r.each != nil {
		r.each(result)
	}
}

func (r *reporter) unreadable(u *store.UnreadableError) { r.add(unreadableResult(u)) }

func unreadableResult(u *store.UnreadableError) Result {
	return Result{Key: u.Key, Bucket: u.Bucket, Outcome: Unreadable, Error: u.Err.Error()}
}
