//go:build linux

package main

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"
)

// A tally is what the receiving end has seen so far.
type tally struct {
	// Done counts messages taken, once per receiver. Healthy counts those that
	// were taken at the first attempt, between First and Last.
	Done, Healthy, Refused, Repeats int
	First, Last                     time.Time
	// The 99th percentiles are set for paced runs, once all is done.
	Latency, Lateness time.Duration
	// Fault is the first thing that makes the run worthless.
	Fault string
}

// A ledger decides the answer to each attempt and accounts for every message.
type ledger struct {
	plan
	mu sync.Mutex
	tally
	taken     []bool
	refusedAt map[int]time.Time
	// turn is, for each order key, how many of its messages have come.
	turn                []int
	latencies, lateness []time.Duration
}

func newLedger(p plan) *ledger {
	return &ledger{
		plan: p, taken: make([]bool, (p.Parked+p.Messages)*p.Receivers),
		refusedAt: map[int]time.Time{}, turn: make([]int, p.Keys),
	}
}

// arrive books one attempt and returns its HTTP status.
func (l *ledger) arrive(receiver int, body []byte) int {
	number, published, ok := readStamp(body)
	slot := number*l.Receivers + receiver
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	refused, again := l.refusedAt[slot]
	switch {
	case !ok || slot >= len(l.taken) || len(body) != l.Size:
		l.fault("a body of %d bytes is none that was published: %.60q", len(body), body)
	case l.taken[slot] || again && number < l.Parked:
		l.Repeats++
	case again:
		l.retried(now.Sub(refused) - l.RetryDelay)
		l.take(slot, number)
	case number < l.Parked || l.FailEvery > 0 && number%l.FailEvery == 0:
		l.refusedAt[slot] = now
		l.Refused++
		return cmp.Or(l.ParkStatus, http.StatusServiceUnavailable)
	default:
		l.healthy(published, now)
		l.take(slot, number)
	}
	return http.StatusOK
}

func (l *ledger) take(slot, number int) {
	l.taken[slot] = true
	l.Done++
	if l.Keys == 0 {
		return
	}
	key := number % l.Keys
	if want := l.turn[key]*l.Keys + key; number != want {
		l.fault("message %d came before %d, which has the same key", number, want)
	}
	l.turn[key]++
}

func (l *ledger) healthy(published, now time.Time) {
	if l.Healthy++; l.Healthy == 1 {
		l.First = now
	}
	l.Last = now
	if l.Pace > 0 {
		l.latencies = append(l.latencies, now.Sub(published))
	}
}

func (l *ledger) retried(late time.Duration) {
	if late < -l.RetryDelay/10 {
		l.fault("a retry came %v early", -late)
	}
	if l.Pace > 0 {
		l.lateness = append(l.lateness, late)
	}
}

func (l *ledger) fault(format string, args ...any) {
	l.Fault = cmp.Or(l.Fault, fmt.Sprintf(format, args...))
}

func (l *ledger) lack(header string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fault("a request lacks the header %s", header)
}

func (l *ledger) read() tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Done == l.deliveries() {
		l.Latency, l.Lateness = p99(l.latencies), p99(l.lateness)
	}
	return l.tally
}

func p99(samples []time.Duration) time.Duration {
	if len(samples) == 0 {
		return 0
	}
	slices.Sort(samples)
	return samples[(len(samples)*99+99)/100-1]
}
