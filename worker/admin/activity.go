package admin

import (
	"context"
	"time"

	"github.com/redrive-nats/redrive/worker/internal/metrics/activity"
)

// Counts says what happened in some time.
type Counts = activity.Counts

// Period is what happened in a minute or an hour.
type Period struct {
	Start time.Time `json:"start"`
	Counts
}

// Activity is what all replicas have done lately. Each list is oldest first, and
// ends with the period that is running. Replicas report every two seconds.
type Activity struct {
	// Minutes has 60 periods, and Hours 24.
	Minutes []Period `json:"minutes"`
	Hours   []Period `json:"hours"`

	byFlow map[int64]map[string]Counts
}

// activity reads the counts of the last day.
func (a *Admin) activity(ctx context.Context) (*Activity, error) {
	now := time.Now().UTC()
	all := &Activity{Minutes: periods(now, time.Minute, 60), Hours: periods(now, time.Hour, 24), byFlow: map[int64]map[string]Counts{}}
	byMinute := map[int64]map[int]Counts{}
	err := activity.Hours(ctx, a.state, func(h *activity.Hour) {
		byMinute[h.Start.Unix()], all.byFlow[h.Start.Unix()] = h.Minutes, h.Flows
	})
	if err != nil && !isMissing(err) {
		return nil, err
	}
	for i, p := range all.Minutes {
		all.Minutes[i].Counts = byMinute[p.Start.Truncate(time.Hour).Unix()][p.Start.Minute()]
	}
	for i, p := range all.Hours {
		for _, counts := range all.byFlow[p.Start.Unix()] {
			all.Hours[i].Counts = all.Hours[i].Plus(counts)
		}
	}
	return all, nil
}

// HoursOf is Hours for one flow.
func (a *Activity) HoursOf(flow string) []Period {
	hours := make([]Period, len(a.Hours))
	for i, p := range a.Hours {
		hours[i] = Period{p.Start, a.byFlow[p.Start.Unix()][flow]}
	}
	return hours
}

// Sum adds periods up.
func Sum(periods []Period) (sum Counts) {
	for _, p := range periods {
		sum = sum.Plus(p.Counts)
	}
	return sum
}

func periods(now time.Time, length time.Duration, n int) []Period {
	all := make([]Period, n)
	for i := range all {
		all[i].Start = now.Truncate(length).Add(time.Duration(i+1-n) * length)
	}
	return all
}
