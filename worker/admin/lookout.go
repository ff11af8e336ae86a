package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redrive-nats/redrive/store"
)

const (
	// A reading is used for freshFor, or for restFactor times as long as it took.
	// So however many watch, and however large the store, reading stays a small
	// share of the time.
	freshFor   = time.Second
	restFactor = 30
	// answerTime bounds the wait for a reading, which then goes on for later callers.
	answerTime = 8 * time.Second
	// maxCustomStatuses bounds the memory of a census.
	maxCustomStatuses = 1000
)

// Lookout gives recent readings to those who ask again and again, such as a
// scraper or an open page. It reads only when asked. Results are shared, and
// must not be changed.
type Lookout struct {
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
	status := func(ctx context.Context) (*Status, error) { return a.Status(ctx, "") }
	return &Lookout{
		status:   recent[*Status]{read: status, timeout: 20 * time.Second, maxRest: 15 * time.Second},
		activity: recent[*Activity]{read: a.Activity, timeout: 20 * time.Second, maxRest: 15 * time.Second},
		census:   recent[[]CustomStatus]{read: a.customStatuses, timeout: 10 * time.Minute, maxRest: time.Hour},
	}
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

// recent shares one reading among all who ask while it runs or is fresh.
type recent[T any] struct {
	read             func(context.Context) (T, error)
	timeout, maxRest time.Duration

	mu sync.Mutex
	// current may be running, and good is the latest that succeeded.
	current, good *reading[T]
}

type reading[T any] struct {
	began time.Time
	done  chan struct{}
	// The rest is set before done is closed.
	value      T
	err        error
	ended, due time.Time
}

func (r *recent[T]) get(ctx context.Context) (value T, err error) {
	x := r.start()
	select {
	case <-x.done:
		return x.value, x.err
	default:
	}
	select {
	case <-x.done:
		return x.value, x.err
	case <-ctx.Done():
		return value, ctx.Err()
	case <-time.After(answerTime - time.Since(x.began)):
		return value, fmt.Errorf("NATS has not answered within %v", answerTime)
	}
}

func (r *recent[T]) within(patience time.Duration) (value T, at time.Time) {
	x := r.start()
	select {
	case <-x.done:
	case <-time.After(patience - time.Since(x.began)):
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.good == nil {
		return value, at
	}
	return r.good.value, r.good.began
}

func (r *recent[T]) start() *reading[T] {
	r.mu.Lock()
	defer r.mu.Unlock()
	if x := r.current; x == nil || !x.due.IsZero() && time.Now().After(x.due) {
		r.current = &reading[T]{began: time.Now(), done: make(chan struct{})}
		go r.run(r.current)
	}
	return r.current
}

func (r *recent[T]) run(x *reading[T]) {
	defer close(x.done)
	ctx, cancel := context.WithTimeout(context.Background(), r.timeout)
	defer cancel()
	value, err := r.read(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	x.value, x.err, x.ended = value, err, time.Now()
	x.due = x.ended.Add(freshFor)
	if err == nil {
		r.good, x.due = x, x.ended.Add(min(max(restFactor*x.ended.Sub(x.began), freshFor), r.maxRest))
	}
}

// expire forgets the current reading if readings take less than quick.
func (r *recent[T]) expire(quick time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.good != nil && r.good.ended.Sub(r.good.began) < quick {
		r.current = nil
	}
}

// Retrying counts the messages that wait for their next attempt. NATS does not
// tell them from those that a replica has fetched and is about to try.
func (s *ReceiverStatus) Retrying() int { return max(s.InProgress-s.Running-s.Waiting, 0) }
