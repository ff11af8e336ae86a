package flows

import (
	"math"
	"slices"
	"time"
)

const (
	// maxRetryAfter bounds the delay that a receiver can ask for.
	maxRetryAfter = time.Hour
	// timetableRows bounds a Timetable, whatever the number of attempts.
	timetableRows = 50
)

// Retry says how often and when a failed message is tried again. Its methods
// need a prepared one.
type Retry struct {
	// Attempts includes the first one. Default 10; with Schedule, its length plus one.
	Attempts int `key:"attempts"`
	// Delay follows the first failure. Default 5s.
	Delay time.Duration `key:"delay"`
	// Factor multiplies each further delay; 1 gives a fixed interval. Default 2.
	Factor float64 `key:"factor"`
	// MaxDelay bounds the delay before jitter. Default 15m, or Delay if longer.
	MaxDelay time.Duration `key:"max_delay"`
	// Jitter adds up to this share to a delay. Nil is 0.2, or 0 with Factor 1.
	Jitter *float64 `key:"jitter"`
	// Schedule lists the delays, instead of Attempts, Delay, Factor and MaxDelay.
	Schedule []time.Duration `key:"schedule"`
	// Statuses are the HTTP and service codes that are retried. Nil is 401, 403,
	// 408, 429 and 5xx; an empty list is none.
	Statuses []StatusRange `key:"statuses"`
}

// DefaultRetry is the prepared Retry of a flow that sets nothing.
func DefaultRetry() Retry { return Retry{}.withDefaults() }

// Retries reports whether an HTTP or service code is in Statuses.
func (r *Retry) Retries(code int) bool {
	return slices.ContainsFunc(r.Statuses, func(s StatusRange) bool { return s.contains(code) })
}

// Outcome is how an attempt ended.
type Outcome int

// The outcomes of an attempt.
const (
	// Delivered means that the receiver has the message for good.
	Delivered Outcome = iota
	// Deferred means sent, and awaiting an application acknowledgment.
	Deferred
	// Transient is a failure that another attempt may overcome.
	Transient
	// Permanent is a failure that would only repeat.
	Permanent
)

func (o Outcome) String() string {
	return [...]string{"delivered", "deferred", "transient", "permanent"}[o]
}

// Action is what becomes of a message after an attempt.
type Action int

// The actions of a Verdict.
const (
	Complete Action = iota
	RetryLater
	Wait
	Escalate
)

// Verdict is the decision on an attempt. Delay is set with RetryLater only.
type Verdict struct {
	Action Action
	Delay  time.Duration
}

// Verdict decides what follows an attempt, counted from 1. retryAfter is the
// least delay that the receiver asked for, and random is in [0, 1).
func (r *Retry) Verdict(o Outcome, attempt int, retryAfter time.Duration, random float64) Verdict {
	switch {
	case o == Delivered:
		return Verdict{Action: Complete}
	case o == Deferred:
		return Verdict{Action: Wait}
	case o == Permanent || attempt >= r.Attempts:
		return Verdict{Action: Escalate}
	}
	delay := r.delayAfter(max(attempt, 1))
	delay += time.Duration(float64(delay) * *r.Jitter * random)
	return Verdict{Action: RetryLater, Delay: max(delay, min(retryAfter, maxRetryAfter))}
}

func (r *Retry) delayAfter(attempt int) time.Duration {
	if len(r.Schedule) > 0 {
		return r.Schedule[min(attempt, len(r.Schedule))-1]
	}
	growth := float64(r.Delay) * (math.Pow(r.Factor, float64(attempt-1)) - 1)
	if growth >= float64(r.MaxDelay-r.Delay) {
		return r.MaxDelay
	}
	return min(r.Delay+time.Duration(growth).Round(time.Millisecond), r.MaxDelay)
}

// Step is one attempt in a Timetable.
type Step struct {
	Attempt int `json:"attempt"`
	// Delay is the wait before this attempt, and Elapsed the sum of the waits so
	// far. Both are without jitter.
	Delay   time.Duration `json:"delay"`
	Elapsed time.Duration `json:"elapsed"`
}

// Timetable lists the attempts of a message that keeps failing. Of more than 50
// it gives the first 49 and the last.
func (r *Retry) Timetable() []Step {
	steps := []Step{{Attempt: 1}}
	var elapsed time.Duration
	for attempt := 2; attempt <= r.Attempts; attempt++ {
		delay := r.delayAfter(attempt - 1)
		elapsed += min(delay, math.MaxInt64-elapsed)
		if attempt < timetableRows || attempt == r.Attempts {
			steps = append(steps, Step{Attempt: attempt, Delay: delay, Elapsed: elapsed})
		}
	}
	return steps
}
