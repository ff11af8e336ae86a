package monitor

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redrive-nats/redrive/worker/admin"
)

// filters are the parameters that select entries.
var filters = []string{"id", "flow", "receiver", "reason", "custom_status", "conversation", "order_key", "since", "until", "error", "contains"}

// stageFilters lists the filters that mean something for each status.
var stageFilters = map[admin.Stage][]string{
	admin.StageEscalated: filters,
	admin.StageRetrying:  {"flow", "receiver", "reason", "conversation", "since", "until", "error"},
	admin.StageWaiting:   {"flow", "receiver", "conversation", "since", "until", "error"},
	admin.StageHeld:      {"flow", "receiver", "order_key", "since", "until"},
	admin.StageCompleted: {"flow", "receiver", "conversation", "since", "until"},
	admin.StageDiscarded: {"flow", "receiver", "reason", "custom_status", "conversation", "since", "until", "error"},
}

func filtersAnd(more ...string) []string { return slices.Concat(filters, more) }

func (q query) selection() (sel admin.Selection, err error) {
	for _, name := range filters {
		for _, value := range q.Values[name] {
			if err := sel.Set(name, value); err != nil {
				return sel, badParameter(name, "%w", err)
			}
		}
	}
	return sel, nil
}

// target is the selection of a count or an action, where limit bounds the whole.
func (q query) target() (admin.Selection, error) {
	sel, err := q.selection()
	if err == nil {
		sel.AsOf = q.Get("as_of")
		sel.Limit, err = q.number("limit", 0, 1<<31-1)
	}
	return sel, err
}

// order is target for an action, which takes all entries only if told so.
func (q query) order(action admin.Action) (o admin.Order, err error) {
	o.Action = action
	if _, err := q.flag("all"); err != nil {
		return o, err
	}
	if len(q.only(filtersAnd("all", "limit")...).Values) == 0 {
		return o, refuse(http.StatusBadRequest, "nothing is selected; give an id or a filter, or all=true")
	}
	if q.Has("rate") {
		if o.Rate, err = strconv.ParseFloat(q.Get("rate"), 64); err != nil || !(o.Rate >= 0.001 && o.Rate <= 1e9) {
			return o, badParameter("rate", "write a number of redrives per second, such as 20 or 0.5")
		}
	}
	if o.Expected, err = q.number("expected", 0, 1<<31-1); err == nil {
		o.Selection, err = q.target()
	}
	return o, err
}

// pinned turns "2h ago" into a time, so that it means the same after a pause.
func (q query) pinned(sel admin.Selection) query {
	for name, at := range map[string]time.Time{"since": sel.Since, "until": sel.Until} {
		if !at.IsZero() {
			q = q.with(name, at.UTC().Format(time.RFC3339Nano))
		}
	}
	return q
}

// listing is what a paged list asks for.
type listing struct {
	stage     admin.Stage
	selection admin.Selection
	cursor    string
	size      int
}

func (q query) listing() (l listing, err error) {
	l = listing{stage: admin.StageEscalated, cursor: q.Get("cursor")}
	if stage := admin.Stage(strings.ToLower(q.Get("status"))); stageFilters[stage] != nil {
		l.stage = stage
	} else if stage != "" {
		return l, badParameter("status", "%.50q is not escalated, retrying, waiting, held, completed or discarded", stage)
	}
	for _, name := range filters {
		if q.Has(name) && !slices.Contains(stageFilters[l.stage], name) {
			return l, badParameter(name, "it does not apply to the status %s", l.stage)
		}
	}
	if l.size, err = q.number("limit", defaultPageSize, maxPageSize); err == nil {
		l.selection, err = q.selection()
	}
	return l, err
}
