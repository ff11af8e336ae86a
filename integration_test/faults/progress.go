package faults

import (
	"slices"
	"time"
)

// Stalled lists the routes on which no message has ended since a time.
func (l *Ledger) Stalled(since time.Time) (routes []Route) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, b := range l.books {
		if len(b.progress) == 0 || b.progress[len(b.progress)-1].Before(since) {
			routes = append(routes, b.Route)
		}
	}
	return routes
}

// Pause returns the longest time between from and to in which no message ended
// on some route, and that route.
func (l *Ledger) Pause(from, to time.Time) (longest time.Duration, where Route) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, b := range l.books {
		first, _ := slices.BinarySearchFunc(b.progress, from, time.Time.Compare)
		end, _ := slices.BinarySearchFunc(b.progress, to, time.Time.Compare)
		last := from
		for _, at := range append(b.progress[first:end:end], to) {
			if at.Sub(last) > longest {
				longest, where = at.Sub(last), b.Route
			}
			last = at
		}
	}
	return longest, where
}

// Trend compares the medians of the middle and the last third of evenly spaced
// samples; the first third is warm-up. They are level if the last is at most a
// tenth plus slack above the middle.
func Trend(samples []float64, slack float64) (middle, last float64, level bool) {
	third := len(samples) / 3
	if third == 0 {
		return 0, 0, false
	}
	middle, last = Median(samples[third:2*third]), Median(samples[2*third:])
	return middle, last, last <= 1.1*middle+slack
}

// Median returns the middle of at least one value.
func Median[T ~float64 | ~int64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
