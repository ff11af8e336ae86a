//go:build faults

package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// strike is a fault that happened. It is over once every route delivers again.
type strike struct {
	kind     string
	at, over time.Time
}

// endure injects the plan's faults under load, one at a time, and checks the outcome.
func (r *run) endure() {
	r.underLoad(func() {
		r.awaitDelivery()
		var deck []fault
		for i := range r.faults {
			// Each kind strikes once before any strikes again.
			if len(deck) == 0 {
				deck = slices.Clone(r.kinds)
				r.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
			}
			r.sleep(time.Until(r.began.Add(r.duration * time.Duration(i) / time.Duration(r.faults))))
			r.hold(0, time.Second)
			r.strike(deck[0])
			if deck = deck[1:]; r.t.Failed() {
				return
			}
		}
	})
	r.conclude()
}

func (r *run) strike(f fault) {
	r.strikes = append(r.strikes, strike{kind: f.name, at: time.Now()})
	s := &r.strikes[len(r.strikes)-1]
	r.note("fault %d: %v", len(r.strikes), f)
	f.inject(r)
	r.awaitDelivery()
	s.over = time.Now()
	pause, route := r.ledger.Pause(s.at, s.over)
	r.note("over; %v paused longest, for %s; %d open", route, seconds(pause), r.ledger.Totals().Open)
}

func (r *run) strikesOf(kind string) []strike {
	return slices.DeleteFunc(slices.Clone(r.strikes), func(s strike) bool { return s.kind != kind })
}

// awaitDelivery returns once every route delivers. It skips what the workers had
// pulled before, which proves nothing.
func (r *run) awaitDelivery() {
	since := time.Now().Add(500 * time.Millisecond)
	if err := r.poll(func() error {
		stalled := r.ledger.Stalled(since)
		return unless(len(stalled) == 0, "%v", stalled)
	}); err != nil {
		r.t.Errorf("no delivery for %v on %v", patience, err)
	}
}

// conclude lets the work drain, audits it, and prints the figures.
func (r *run) conclude() {
	loaded := time.Now()
	r.awaitZero("delivery", func() int { return r.ledger.Totals().Open })
	if err := r.poll(r.idle); err != nil {
		r.t.Errorf("the work has not drained after %v: %v", patience, err)
	}
	drained := time.Now()
	if !r.t.Failed() { // a stall leaves much behind, and is reported
		r.checkNothingStays()
	}
	remains := r.remains()
	violations := r.ledger.Audit(remains)
	counts := map[Kind]int{}
	for _, v := range violations {
		if counts[v.Kind]++; counts[v.Kind] <= 5 {
			r.t.Errorf("%s: %s", v.Kind, v.Text)
		}
	}
	n := r.ledger.Totals()
	if len(remains.Redriven) == 0 {
		r.t.Error("no entry was redriven, so the run has not tested the data store; publish more messages")
	}
	r.t.Logf(`
seed %d, nodes %d, workers %d, faults %d, load %s, drain %s
accepted %d; at the receivers: delivered %d, stored %d, calls %d, repeats %d
escalations %d, redriven %d, slowest message %s
violations %d %s
left in the streams: %s
%s`,
		*seedFlag, r.nodes, workers, len(r.strikes), seconds(loaded.Sub(r.began)), seconds(drained.Sub(loaded)),
		n.Accepted, n.Delivered, len(remains.Entries), n.Calls, n.Repeats,
		len(remains.Escalations), len(remains.Redriven), seconds(n.Slowest),
		len(violations), tally(counts), tally(r.leftovers()), r.recoveries())
}

// recoveries shows, by kind of fault, for how long the worst hit route delivered nothing.
func (r *run) recoveries() string {
	var rows []string
	for _, f := range r.kinds {
		var pauses []time.Duration
		for _, s := range r.strikesOf(f.name) {
			pause, _ := r.ledger.Pause(s.at, s.over)
			pauses = append(pauses, pause)
		}
		if len(pauses) > 0 {
			rows = append(rows, fmt.Sprintf("%v\t%d\t%s\t%s", f, len(pauses), seconds(Median(pauses)), seconds(slices.Max(pauses))))
		}
	}
	return table("fault\tcount\tmedian pause\tlongest", rows)
}

func table(heading string, rows []string) string {
	if len(rows) == 0 {
		return ""
	}
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, heading+"\n"+strings.Join(rows, "\n"))
	_ = w.Flush() // a Builder takes everything
	return text.String()
}

func tally[K ~string](counts map[K]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(name, " ", counts[name]))
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.1fs", d.Seconds()) }
