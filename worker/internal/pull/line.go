package pull

import "time"

// patience is how long a running delivery holds back the acks behind it; up to
// twice that, because it is looked at once per period.
const patience = 10 * time.Millisecond

// fate is how a delivery was settled.
type fate uint8

const (
	unsettled fate = iota
	acked
	letGo
)

// line puts acks into the order in which their messages came. The server removes
// a block's first message cheaply. For any other, once half of the block is gone,
// it writes the rest to a new file and reads that back.
type line struct {
	// ready holds the acks whose turn has come.
	ready []*Delivery

	waiting []*Delivery
	// front is the place of waiting[0]. Places count arrivals.
	front uint64
	// settled is one past the last place that is settled. It was marked at markedAt,
	// and overdue a period before.
	settled, marked, overdue uint64
	markedAt                 time.Time
}

func (l *line) enter(d *Delivery) {
	d.place = l.front + uint64(len(l.waiting))
	l.waiting = append(l.waiting, d)
}

func (l *line) settle(d *Delivery, as fate) {
	d.fate, l.settled = as, max(l.settled, d.place+1)
	if d.place < l.front && as == acked {
		l.ready = append(l.ready, d)
	}
}

// advance moves what it can to ready, and reports whether a settled delivery still waits.
func (l *line) advance(now time.Time) bool {
	if now.Sub(l.markedAt) >= patience {
		l.overdue, l.marked, l.markedAt = max(l.overdue, l.marked), l.settled, now
	}
	for len(l.waiting) > 0 && (l.waiting[0].fate != unsettled || l.front < l.overdue) {
		if d := l.waiting[0]; d.fate == acked {
			l.ready = append(l.ready, d)
		}
		l.waiting[0], l.waiting = nil, l.waiting[1:]
		l.front++
	}
	return l.front < l.settled
}

// dissolve ends the waiting of all that is settled.
func (l *line) dissolve() { l.overdue = l.settled }
