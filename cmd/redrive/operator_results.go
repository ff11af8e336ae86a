package main

import (
	"fmt"
	"strings"

	"github.com/redrive-nats/redrive/worker/admin"
)

// results prints what retry and discard do to entries: each one as JSON, or else
// the first troubles and then the totals.
type results struct {
	*operator
	label       string
	done, total int
	troubles    int
	obstacles   map[string]bool
}

func (o *operator) results(label string, total int) *results {
	return &results{operator: o, label: label, total: total, obstacles: map[string]bool{}}
}

func (r *results) add(result admin.Result) {
	if r.json {
		_ = r.printJSON(result) // The writer keeps its first error.
		r.flush()
	}
	switch result.Outcome {
	case admin.Skipped:
		if !r.obstacles[result.Error] {
			r.obstacles[result.Error] = true
			r.note("Skipping entries: %s.", result.Error)
		}
	case admin.Failed, admin.Unreadable:
		if r.troubles++; r.troubles <= maxNotes && !r.json {
			r.note("%s %s: %.300s", result.Key, result.Outcome, result.Error)
		} else if r.troubles == maxNotes+1 && !r.json {
			r.note("Further failures are only counted. See them with: redrive list --group")
		}
	}
	if r.done++; !r.json || r.width == 0 {
		r.progress.show(r.label, r.done, r.total)
	}
}

func (r *results) summarize(totals admin.Totals, err error) {
	var parts []string
	for _, count := range []struct {
		outcome admin.Outcome
		words   string
	}{
		{admin.Delivered, "delivered"}, {admin.Waiting, "awaiting acknowledgment"}, {admin.Queued, "queued"},
		{admin.Discarded, "discarded"}, {admin.Failed, "failed"}, {admin.Skipped, "skipped"},
		{admin.Unreadable, "unreadable"}, {admin.Gone, "already gone"},
	} {
		if n := totals[count.outcome]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, count.words))
		}
	}
	switch line := strings.Join(parts, ", "); {
	case line == "" && err == nil:
		r.note(noEntries)
	case line == "":
	case r.json:
		r.note("%s", line)
	default:
		r.flush()
		fmt.Fprintln(r.out, line)
	}
}

const noEntries = "No entries match."
