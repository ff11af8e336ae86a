package monitor

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/redrive-nats/redrive/worker/admin"
)

var stageNames = map[admin.Stage]string{
	admin.StageEscalated: "Escalated", admin.StageRetrying: "Retrying", admin.StageWaiting: "Awaiting acknowledgment",
	admin.StageHeld: "Held", admin.StageCompleted: "Completed", admin.StageDiscarded: "Discarded", admin.StageRemoved: "Removed",
}

// listView is a list of messages or of groups, with its filter.
type listView struct {
	query
	Path  string
	Stage admin.Stage
	// Problem says what is wrong with the filter.
	Problem    string
	Messages   []admin.Summary
	Groups     []admin.Group
	Unreadable int
	next       string
	status     *admin.Status
}

func (m *Monitor) messagesPage(w http.ResponseWriter, r *http.Request) error {
	p := page{template: "messages", Title: "Messages", Section: "messages"}
	return m.list(w, r, p, filtersAnd("status", "limit", "cursor"), func(v *listView) error {
		list, err := m.apiMessages(r, v.query)
		v.Messages, v.next, v.Unreadable = list.Messages, list.Next, list.Unreadable
		return err
	})
}

func (m *Monitor) groupsPage(w http.ResponseWriter, r *http.Request) error {
	allowScan(w)
	p := page{template: "groups", Title: "Failure groups", Section: "groups"}
	return m.list(w, r, p, filtersAnd("limit", "cursor"), func(v *listView) error {
		list, err := m.apiGroups(r, v.query)
		v.Groups, v.next = list.Groups, list.Next
		return err
	})
}

// list shows a bad filter in its form, where it can be mended.
func (m *Monitor) list(w http.ResponseWriter, r *http.Request, p page, known []string, fill func(*listView) error) (err error) {
	if tidy(w, r) {
		return nil
	}
	v := &listView{Path: p.template}
	if v.query, err = parseQuery(r.URL.RawQuery, known); err == nil {
		err = fill(v)
	}
	if err != nil {
		if p.status = statusOf(r, err); p.status != http.StatusBadRequest {
			return err
		}
		v.Problem, v.query = err.Error(), query{r.URL.Query()}.only(known...)
	}
	l, _ := v.listing() // its error is the Problem
	v.Stage, v.status, p.View = l.stage, m.lookout.Glance(glancePatience), v
	return m.render(w, r, p)
}

type tab struct {
	Name, Link string
	// Count is negative where none is known.
	Count   int
	Current bool
}

// Tabs keep the filters that mean something under the other status. Counts are
// known only by flow and receiver.
func (v *listView) Tabs() []tab {
	t := totals{Escalated: -1, Retrying: -1, Waiting: -1, Held: -1}
	if v.status != nil && len(v.filter().Values) == len(v.only("flow", "receiver").Values) {
		t = totalOf(v.rows(v.Get("flow"), v.Get("receiver"))...)
	}
	one := func(stage admin.Stage, count int) tab {
		return tab{stageNames[stage], v.only(stageFilters[stage]...).with("status", string(stage)).on("messages"), count, stage == v.Stage}
	}
	return []tab{
		one(admin.StageEscalated, t.Escalated), one(admin.StageRetrying, t.Retrying), one(admin.StageWaiting, t.Waiting),
		one(admin.StageHeld, t.Held), one(admin.StageCompleted, -1), one(admin.StageDiscarded, -1),
	}
}

func (v *listView) rows(flow, receiver string) []*admin.ReceiverStatus {
	if v.status == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(v.status.Receivers), func(r *admin.ReceiverStatus) bool {
		return flow != "" && r.Flow != flow || receiver != "" && r.Receiver != receiver
	})
}

func (v *listView) Filtered() bool        { return len(v.filter().Values) > 0 }
func (v *listView) Unfiltered() string    { return v.only("status").on(v.Path) }
func (v *listView) On(path string) string { return v.filter().on(path) }
func (v *listView) First() string         { return v.with("cursor", "").on(v.Path) }

func (v *listView) Next() string {
	if v.next == "" {
		return ""
	}
	return v.with("cursor", v.next).on(v.Path)
}

// All leads to an action on all that the filter matches.
func (v *listView) All(action string) string {
	if v.Filtered() {
		return v.On(action)
	}
	return action + "?all=true"
}

// Of leads to a group's entries. A filter knows no masked digits, so it takes the
// longest part of the error that has none.
func (v *listView) Of(g admin.Group, path string) string {
	q := v.filter().with("flow", g.Flow).with("receiver", g.Receiver)
	if new(admin.Selection).Set("reason", string(g.Reason)) == nil {
		q = q.with("reason", string(g.Reason))
	}
	if g.CustomStatus != admin.Other {
		q = q.with("custom_status", g.CustomStatus)
	}
	if g.Error != admin.Other && !q.Has("error") {
		q = q.with("error", slices.MaxFunc(strings.Split(g.Error, "#"), func(a, b string) int { return len(a) - len(b) }))
	}
	return q.on(path)
}

func find(w http.ResponseWriter, r *http.Request) error {
	if id := strings.TrimSpace(r.URL.Query().Get("id")); id != "" {
		redirect(w, r, "messages/"+url.PathEscape(id))
	} else {
		redirect(w, r, "messages")
	}
	return nil
}
