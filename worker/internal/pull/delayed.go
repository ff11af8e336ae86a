package pull

import (
	"container/heap"
	"time"
)

// delayed is a message that is to come back at a time.
type delayed struct {
	source     *Source
	reply      string
	seq, count uint64
	due        time.Time
	// index is the place in Keeper.nudges.
	index int
	plain bool
	nudge bool
	// over means that nothing more must be sent: the message is back, or was nudged.
	over bool
}

type messageKey struct {
	source *Source
	seq    uint64
}

func (d *delayed) key() messageKey { return messageKey{d.source, d.seq} }

func (k *Keeper) delay(d *delayed) {
	k.mu.Lock()
	defer k.mu.Unlock()
	sooner := len(k.unsent) == 0
	if sooner {
		k.burstAt = time.Now().Truncate(burstEvery).Add(burstEvery)
	}
	k.unsent = append(k.unsent, d)
	if d.nudge = d.nudge && len(k.nudges) < maxNudges; d.nudge {
		k.drop(k.known[d.key()])
		k.known[d.key()] = d
		heap.Push(&k.nudges, d)
		sooner = sooner || d.index == 0
	}
	if sooner {
		select {
		case k.poke <- struct{}{}:
		default:
		}
	}
}

// postpone sends the delayed NAK and reports whether it left.
func (k *Keeper) postpone(d *delayed, now time.Time) bool {
	after := max(d.due.Sub(now), 0)
	if d.nudge {
		after += grace
	}
	return k.send(d.reply, []byte("-NAK "+after.String()))
}

// nudge brings a due message back, unless the backstop may already have done so.
// The entry stays for one more grace, so that the redelivery can be recognised.
func (k *Keeper) nudge(d *delayed, now time.Time) {
	if d.over {
		k.drop(d)
		return
	}
	if now.Sub(d.due) < grace/2 {
		k.send(d.reply, nakBody)
	}
	d.over, d.due = true, now.Add(grace)
	heap.Fix(&k.nudges, d.index)
}

// returned notes that a message is back, and reports whether it is Plain.
func (k *Keeper) returned(d *Delivery) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	last := k.known[messageKey{d.source, d.Seq}]
	k.drop(last)
	return last != nil && last.plain && last.count+1 == d.Count
}

// abandon forgets the delays of a consumer that was replaced. The new one
// delivers every message afresh.
func (k *Keeper) abandon(s *Source) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, d := range k.known {
		if d.source == s {
			k.drop(d)
		}
	}
	for _, d := range k.unsent {
		d.over = d.over || d.source == s
	}
}

func (k *Keeper) drop(d *delayed) {
	if d != nil {
		d.over = true
		heap.Remove(&k.nudges, d.index)
		delete(k.known, d.key())
	}
}

// byDue is a heap with the earliest first.
type byDue []*delayed

func (h byDue) Len() int           { return len(h) }
func (h byDue) Less(i, j int) bool { return h[i].due.Before(h[j].due) }

func (h byDue) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *byDue) Push(x any) {
	d := x.(*delayed)
	d.index = len(*h)
	*h = append(*h, d)
}

func (h *byDue) Pop() any {
	last := len(*h) - 1
	d := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return d
}
