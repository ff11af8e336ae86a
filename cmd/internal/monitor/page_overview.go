package monitor

import (
	"net/http"
	"slices"
	"time"

	"github.com/redrive-nats/redrive/worker/admin"
)

const (
	refreshEvery        = 5 * time.Second
	customStatusesShown = 12
)

// tiles is the counts at the top of the overview and of a flow's page.
type tiles struct {
	totals
	Completed uint64
	flow      string
}

// Link leads to the list behind a tile.
func (t tiles) Link(stage string) string {
	return query{}.with("flow", t.flow).with("status", stage).on("messages")
}

// flowRow sums up the receivers of a flow.
type flowRow struct {
	totals
	Name      string
	Receivers []*admin.ReceiverStatus
	Completed uint64
}

func (f flowRow) Paused() bool { return len(f.Receivers) > 0 && f.Receivers[0].Paused }

// Foreign marks the row of the values that belong to no flow.
func (f flowRow) Foreign() bool { return f.Name == admin.Other }

// Live says whether any replica runs the flow.
func (f flowRow) Live() bool {
	return slices.ContainsFunc(f.Receivers, func(r *admin.ReceiverStatus) bool { return r.Replicas > 0 })
}

// badge is a state in a word. Tone is its CSS class.
type badge struct{ Tone, Text string }

// Badges lists what keeps the flow from sending, or says that nothing does.
func (f flowRow) Badges() (all []badge) {
	if f.Foreign() {
		return []badge{{"", "Not entries"}}
	}
	if f.Paused() {
		all = append(all, badge{"held", "Paused"})
	}
	if !f.Live() {
		all = append(all, badge{"escalated", "No replica"})
	}
	for _, r := range f.Receivers {
		if r.Outage {
			all = append(all, badge{"escalated", "Outage: " + r.Receiver})
		}
		if r.AtCeiling {
			all = append(all, badge{"retrying", "At the ceiling: " + r.Receiver})
		}
	}
	if all == nil {
		return []badge{{"completed", "Running"}}
	}
	return all
}

func flowRows(o *overview) (rows []flowRow) {
	for rest := o.Receivers; len(rest) > 0; {
		name, n := rest[0].Flow, 1
		for n < len(rest) && rest[n].Flow == name {
			n++
		}
		rows = append(rows, flowRow{totalOf(rest[:n]...), name, rest[:n], admin.Sum(o.Activity.HoursOf(name)).Completed})
		rest = rest[n:]
	}
	return rows
}

type overviewView struct {
	*overview
	Tiles  tiles
	Flows  []flowRow
	Charts []chart
	Day    bool
	// Statuses are the largest of the custom statuses.
	Statuses []admin.CustomStatus
}

// Counting says that the first count by custom status still runs, and Dated that
// the count is older than the rest of the page.
func (v overviewView) Counting() bool { return v.CustomStatusesAt.IsZero() }
func (v overviewView) Dated() bool    { return time.Since(v.CustomStatusesAt) > 3*refreshEvery }

func (m *Monitor) overviewPage(w http.ResponseWriter, r *http.Request) error {
	o, err := m.overview(r.Context())
	if err != nil {
		return err
	}
	view := overviewView{
		overview: o, Tiles: tiles{totals: o.Totals, Completed: admin.Sum(o.Activity.Hours).Completed}, Flows: flowRows(o),
		Charts: charts(o.Activity.Minutes), Day: r.URL.Query().Get("range") == "day",
		Statuses: o.CustomStatuses[:min(len(o.CustomStatuses), customStatusesShown)],
	}
	if view.Day {
		view.Charts = charts(o.Activity.Hours)
	}
	return m.render(w, r, page{template: "overview", Title: "Overview", Section: "overview", Refresh: refreshEvery, View: view})
}
