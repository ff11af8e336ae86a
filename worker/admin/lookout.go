package admin

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/redrive-nats/redrive/store"
)

// maxCustomStatuses bounds the memory of a census.
const maxCustomStatuses = 1000

// Lookout gives recent readings to those who ask again and again, such as a
// scraper or an open page. It reads only when asked. Results are shared, and
// must not be changed.
type Lookout struct {
	admin    *Admin
	status   recent[*Status]
	activity recent[*Activity]
	census   recent[[]CustomStatus]
}

// CustomStatus counts the entries with one custom status.
type CustomStatus struct {
	Name    string `json:"name"`
	Entries int    `json:"entries"`
}

// Lookout returns one that has read nothing yet.
func (a *Admin) Lookout() *Lookout {
	l := &Lookout{
		admin:    a,
		status:   recent[*Status]{timeout: 20 * time.Second, maxRest: 15 * time.Second},
		activity: recent[*Activity]{read: a.activity, timeout: 20 * time.Second, maxRest: 15 * time.Second},
		census:   recent[[]CustomStatus]{read: a.customStatuses, timeout: 10 * time.Minute, maxRest: time.Hour},
	}
	l.status.read = l.readStatus
	return l
}

// Status is a recent Status of all flows.
func (l *Lookout) Status(ctx context.Context) (*Status, error) { return l.status.get(ctx) }

// Activity is a recent Activity.
func (l *Lookout) Activity(ctx context.Context) (*Activity, error) { return l.activity.get(ctx) }

// Glance is Status for a caller who would rather have an older one, or nil, than wait.
func (l *Lookout) Glance(patience time.Duration) *Status {
	status, _ := l.status.within(patience)
	return status
}

// CustomStatuses counts the entries by custom status, largest first, and says as
// of when. That takes a scan of the data store. If it outlasts patience, it goes
// on, and the previous count is returned; the time is zero if there is none.
func (l *Lookout) CustomStatuses(patience time.Duration) ([]CustomStatus, time.Time) {
	return l.census.within(patience)
}

// Changed makes the next readings show a change, as far as they are quick.
func (l *Lookout) Changed() {
	l.status.expire(l.status.timeout)
	l.census.expire(250 * time.Millisecond)
}

func (a *Admin) customStatuses(ctx context.Context) ([]CustomStatus, error) {
	s, err := a.search(ctx, Selection{Query: store.Query{Detail: store.Summary}})
	if err != nil {
		return nil, err
	}
	all, index := []CustomStatus{}, map[string]int{}
	err = s.each(ctx, func(e Entry) error {
		i, known := index[e.CustomStatus]
		if known {
			all[i].Entries++
		} else if e.CustomStatus != "" && len(all) < maxCustomStatuses {
			name := strings.Clone(e.CustomStatus)
			index[name], all = len(all), append(all, CustomStatus{name, 1})
		}
		return nil
	})
	slices.SortFunc(all, func(a, b CustomStatus) int { return cmp.Or(b.Entries-a.Entries, cmp.Compare(a.Name, b.Name)) })
	return all, err
}

// Retrying counts the messages that wait for their next attempt. NATS does not
// tell them from those that a replica has fetched and is about to try.
func (s *ReceiverStatus) Retrying() int { return max(s.InProgress-s.Running-s.Waiting, 0) }

// readStatus moves fetched messages to the backlog, as far as it can tell them:
// of a busy receiver's messages, no more are retrying than have failed lately.
func (l *Lookout) readStatus(ctx context.Context) (*Status, error) {
	status, err := l.admin.Status(ctx, "")
	if err != nil {
		return nil, err
	}
	for _, r := range status.Receivers {
		if r.Retrying() == 0 || r.Running+r.Backlog == 0 || r.Paused || r.Outage {
			continue
		}
		activity, err := l.Activity(ctx)
		if err != nil {
			return nil, err
		}
		fetched := max(r.Retrying()-int(Sum(activity.HoursOf(r.Flow)).Failed), 0)
		r.InProgress, r.Backlog = r.InProgress-fetched, r.Backlog+fetched
	}
	return status, nil
}
