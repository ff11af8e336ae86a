package admin

import (
	"maps"
	"slices"
	"time"
)

// Action is what an Operation does to each entry.
type Action string

// The actions.
const (
	ActionRedrive Action = "redrive"
	ActionDiscard Action = "discard"
)

// Phase is how far an Operation has come.
type Phase string

// The phases. All but the first are final.
const (
	PhaseRunning  Phase = "running"
	PhaseFinished Phase = "finished"
	PhaseStopped  Phase = "stopped"
	PhaseFailed   Phase = "failed"
)

// Operation is a Retry or Discard that runs in the background.
type Operation struct {
	ID     string `json:"id"`
	Action Action `json:"action"`
	Phase  Phase  `json:"phase"`
	// Expected is the number of entries that its starter counted, or zero.
	Expected int    `json:"expected"`
	Totals   Totals `json:"totals"`
	// Problems holds the first results that left an entry in the data store.
	Problems []Result  `json:"problems"`
	Notice   string    `json:"notice,omitempty"`
	Error    string    `json:"error,omitempty"`
	Stopping bool      `json:"stopping,omitempty"`
	Started  time.Time `json:"started"`
	Updated  time.Time `json:"updated"`
}

// Done counts the entries that have a result.
func (o Operation) Done() (n int) {
	for _, count := range o.Totals {
		n += count
	}
	return n
}

// Order describes an operation to start.
type Order struct {
	Action    Action
	Selection Selection
	Expected  int
	// Rate is as in RetryOptions.
	Rate float64
}

func (o Operation) clone() Operation {
	o.Totals, o.Problems = maps.Clone(o.Totals), slices.Clone(o.Problems)
	return o
}
