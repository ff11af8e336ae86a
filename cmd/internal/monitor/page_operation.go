package monitor

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/redrive-nats/redrive/worker/admin"
)

var actionParameters = filtersAnd("limit", "all", "as_of", "expected")

var actionNames = map[admin.Action]string{admin.ActionRedrive: "Redrive", admin.ActionDiscard: "Discard"}

type confirmView struct {
	Action admin.Action
	Count  int
	Chips  []chip
	// Start is where the form posts. It takes only entries that were counted.
	Start, Back string
}

func (m *Monitor) confirmPage(action admin.Action) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		allowScan(w)
		q, err := parseQuery(r.URL.RawQuery, filtersAnd("limit", "all"))
		if err != nil {
			return err
		}
		order, err := q.order(action)
		if err != nil {
			return err
		}
		counted, err := m.admin.Count(r.Context(), order.Selection)
		if err != nil {
			return err
		}
		start := q.pinned(order.Selection).with("as_of", counted.AsOf).with("expected", strconv.Itoa(counted.Entries))
		view := confirmView{action, counted.Entries, describe(q), start.on(string(action)), q.only(filters...).with("id", "").on("messages")}
		return m.render(w, r, page{template: "confirm", Title: actionNames[action], Section: "messages", View: view})
	}
}

func (m *Monitor) startForm(action admin.Action) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		q, err := parseQuery(r.URL.RawQuery, actionParameters)
		if err != nil {
			return err
		}
		form, err := readForm(w, r)
		if err != nil {
			return err
		}
		return m.follow(w, r, action, q.with("rate", strings.TrimSpace(form.Get("rate"))))
	}
}

// follow starts an operation and leads to its progress.
func (m *Monitor) follow(w http.ResponseWriter, r *http.Request, action admin.Action, q query) error {
	op, err := m.start(r, action, q)
	if err != nil {
		return err
	}
	var about query
	if len(q.Values["id"]) == 1 {
		about = q.only("id")
	}
	redirect(w, r, about.on("operations/"+op.ID))
	return nil
}

type operationView struct {
	admin.Operation
	// About is the key of its only entry, or empty.
	About string
}

type outcomeCount struct {
	Tone, Name string
	Count      int
}

// Outcomes lists the totals that are not zero, in a fixed order.
func (v operationView) Outcomes() (counts []outcomeCount) {
	for _, o := range []struct {
		outcome    admin.Outcome
		tone, name string
	}{
		{admin.Delivered, "completed", "Delivered"}, {admin.Discarded, "", "Discarded"},
		{admin.Waiting, "waiting", "Awaiting acknowledgment"}, {admin.Failed, "escalated", "Failed again"},
		{admin.Queued, "", "Queued"}, {admin.Skipped, "retrying", "Skipped"},
		{admin.Unreadable, "retrying", "Unreadable"}, {admin.Gone, "", "Already gone"},
	} {
		if n := v.Totals[o.outcome]; n > 0 {
			counts = append(counts, outcomeCount{o.tone, o.name, n})
		}
	}
	return counts
}

func (m *Monitor) operationPage(w http.ResponseWriter, r *http.Request) error {
	op, err := m.operations.Get(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	p := page{template: "operation", Title: actionNames[op.Action], Section: "messages", View: operationView{op, r.URL.Query().Get("id")}}
	if op.Phase == admin.PhaseRunning {
		p.Refresh = 500 * time.Millisecond
	}
	return m.render(w, r, p)
}

func (m *Monitor) stopForm(w http.ResponseWriter, r *http.Request) error {
	op, err := m.operations.Stop(r.Context(), r.PathValue("id"))
	if err == nil {
		redirect(w, r, "operations/"+op.ID)
	}
	return err
}
