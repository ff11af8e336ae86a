package monitor

import (
	"context"
	"slices"
	"time"

	"github.com/redrive-nats/redrive/worker/admin"
)

// censusPatience is how long the overview waits for the count by custom status:
// not at all where there is no hope.
func censusPatience(entries int) time.Duration {
	if entries > 50_000 {
		return 0
	}
	return 300 * time.Millisecond
}

// totals counts messages by where they stand.
type totals struct {
	Backlog   int `json:"backlog"`
	Retrying  int `json:"retrying"`
	Waiting   int `json:"waiting"`
	Held      int `json:"held"`
	Escalated int `json:"escalated"`
	// Oldest is when the oldest entry was stored.
	Oldest time.Time `json:"oldest,omitzero"`
}

func totalOf(rows ...*admin.ReceiverStatus) (t totals) {
	for _, r := range rows {
		t.Backlog += r.Backlog
		t.Retrying += r.Retrying()
		t.Waiting += r.Waiting
		t.Held += r.Held
		t.Escalated += r.Stored
		if !r.Oldest.IsZero() && (t.Oldest.IsZero() || r.Oldest.Before(t.Oldest)) {
			t.Oldest = r.Oldest
		}
	}
	return t
}

type overview struct {
	Totals totals `json:"totals"`
	*admin.Status
	Activity       *admin.Activity      `json:"activity"`
	CustomStatuses []admin.CustomStatus `json:"custom_statuses"`
	// CustomStatusesAt is zero until the first count has ended.
	CustomStatusesAt time.Time `json:"custom_statuses_at,omitzero"`
}

func (m *Monitor) overview(ctx context.Context) (o *overview, err error) {
	o = &overview{CustomStatuses: []admin.CustomStatus{}}
	if o.Status, err = m.lookout.Status(ctx); err != nil {
		return nil, err
	}
	if o.Activity, err = m.lookout.Activity(ctx); err != nil {
		return nil, err
	}
	if o.Totals = totalOf(o.Receivers...); o.Totals.Escalated == 0 {
		o.CustomStatusesAt = time.Now()
	} else if counted, at := m.lookout.CustomStatuses(censusPatience(o.Totals.Escalated)); !at.IsZero() {
		o.CustomStatuses, o.CustomStatusesAt = counted, at
	}
	return o, nil
}

type flowDetail struct {
	Flow      admin.Flow              `json:"flow"`
	Totals    totals                  `json:"totals"`
	Receivers []*admin.ReceiverStatus `json:"receivers"`
	Hours     []admin.Period          `json:"hours"`
}

// flow also knows one that only entries name.
func (m *Monitor) flow(ctx context.Context, name string) (*flowDetail, error) {
	all, err := m.admin.Flows(ctx)
	if err != nil {
		return nil, err
	}
	status, err := m.lookout.Status(ctx)
	if err != nil {
		return nil, err
	}
	d := &flowDetail{Receivers: slices.DeleteFunc(slices.Clone(status.Receivers), func(r *admin.ReceiverStatus) bool { return r.Flow != name })}
	if i := slices.IndexFunc(all, func(f admin.Flow) bool { return f.Name == name }); i >= 0 {
		d.Flow = all[i]
	} else if d.Flow.Name = name; len(d.Receivers) == 0 {
		return nil, &admin.UnknownError{Kind: "flow", Name: name}
	}
	activity, err := m.lookout.Activity(ctx)
	if err != nil {
		return nil, err
	}
	d.Totals, d.Hours = totalOf(d.Receivers...), activity.HoursOf(name)
	return d, nil
}
