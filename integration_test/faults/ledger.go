package faults

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// Ledger records every publish and every call. It judges calls as they come,
// and Audit judges the rest. It is safe for concurrent use.
type Ledger struct {
	mu         sync.Mutex
	books      []*book
	violations []Violation
	totals     Totals
}

// Totals counts a run. All but Accepted count once per receiver.
type Totals struct {
	Accepted, Calls, Delivered int
	// Open are accepted, and neither taken nor rejected yet.
	Open int
	// Repeats are calls with an id that the receiver had taken already.
	Repeats int
	// Slowest is the longest time from a publish to its delivery.
	Slowest time.Duration
}

// book is the record of one route.
type book struct {
	Route
	keys []lane
	// progress has the time of each message's end, in order.
	progress []time.Time
}

type lane struct {
	// accounts is indexed by number, and latest is the highest that was called.
	accounts []account
	latest   int
}

// account is the record of one message at one receiver.
type account struct {
	offered         time.Time
	accepted, ended bool
	calls           []Call
}

func (a *account) answered(want Answer) bool {
	return slices.ContainsFunc(a.calls, func(c Call) bool { return c.Answer == want })
}

// NewLedger returns a ledger for flows with that many keys each.
func NewLedger(routes []Route, keys int) *Ledger {
	l := &Ledger{}
	for _, r := range routes {
		b := &book{Route: r, keys: make([]lane, keys)}
		for i := range b.keys {
			b.keys[i].latest = -1
		}
		l.books = append(l.books, b)
	}
	return l
}

// Offer precedes the first publish of a key's next message, and returns it.
func (l *Ledger) Offer(flow string, key int, now time.Time) Message {
	l.mu.Lock()
	defer l.mu.Unlock()
	m := Message{Flow: flow, Key: key}
	for _, b := range l.books {
		if b.Flow == flow {
			m.Number = len(b.keys[key].accounts)
			b.keys[key].accounts = append(b.keys[key].accounts, account{offered: now})
		}
	}
	return m
}

// Accept notes, once, that the stream has confirmed a message.
func (l *Ledger) Accept(m Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.totals.Accepted++
	for _, b := range l.books {
		if a := b.account(m); a != nil {
			if a.accepted = true; !a.ended {
				l.totals.Open++
			}
		}
	}
}

// Call records a request, whose Message is read from the payload. decide gets
// the number of earlier calls for that message, and gives the answer.
func (l *Ledger) Call(route Route, c Call, payload []byte, decide func(m Message, earlier int) Answer) Answer {
	m, intact := ParseMessage(payload)
	l.mu.Lock()
	defer l.mu.Unlock()
	b := l.book(route.String())
	a := b.account(m)
	if !intact || a == nil {
		l.violate(Corrupt, "%v got what was never published to it: %.100q", route, payload)
		return Rejected
	}
	c.Message, c.Answer = m, decide(m, len(a.calls))
	l.totals.Calls++
	l.checkIdentity(b, a, c)
	if b.Ordered {
		l.checkOrder(b, c)
	}
	if c.Answer == Taken && !a.answered(Taken) {
		l.totals.Delivered++
		l.totals.Slowest = max(l.totals.Slowest, c.At.Sub(a.offered))
	}
	a.calls = append(a.calls, c)
	if !a.ended && (c.Answer == Taken || c.Answer == Rejected) {
		a.ended, b.progress = true, append(b.progress, c.At)
		if a.accepted {
			l.totals.Open--
		}
	}
	return c.Answer
}

func (l *Ledger) checkIdentity(b *book, a *account, c Call) {
	if slices.ContainsFunc(a.calls, func(e Call) bool { return e.ID == c.ID && e.Answer == Taken }) {
		l.totals.Repeats++
	}
	if slices.ContainsFunc(a.calls, func(e Call) bool { return e.Try == c.Try && e.ID != c.ID }) {
		l.violate(TwoIDs, "%v: %v%s", b.Route, c, evidence(a.calls))
	}
}

// checkOrder allows the key's latest number again, or the next once that is taken.
func (l *Ledger) checkOrder(b *book, c Call) {
	k := &b.keys[c.Key]
	switch {
	case c.Number == k.latest, c.Number == 0 && k.latest < 0:
	case k.latest < 0:
		l.violate(Disorder, "%v begins with %v", b.Route, c)
	case c.Number != k.latest+1 || !k.accounts[k.latest].answered(Taken):
		l.violate(Disorder, "%v: %v%s", b.Route, c, evidence(slices.Concat(k.accounts[c.Number].calls, k.accounts[k.latest].calls)))
	}
	k.latest = max(k.latest, c.Number)
}

// Totals returns the counts so far.
func (l *Ledger) Totals() Totals {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.totals
}

// book finds a route by its name, or gives nil.
func (l *Ledger) book(name string) *book {
	flow, receiver, _ := strings.Cut(name, ".")
	for _, b := range l.books {
		if b.Flow == flow && b.Receiver == receiver {
			return b
		}
	}
	return nil
}

// account is nil for a message that was not offered to this route.
func (b *book) account(m Message) *account {
	if b == nil || m.Flow != b.Flow || m.Key < 0 || m.Key >= len(b.keys) || m.Number < 0 || m.Number >= len(b.keys[m.Key].accounts) {
		return nil
	}
	return &b.keys[m.Key].accounts[m.Number]
}

// evidence lists the last few of some calls.
func evidence(calls []Call) string {
	var text strings.Builder
	for _, c := range calls[max(0, len(calls)-8):] {
		fmt.Fprintf(&text, "\n    after %v", c)
	}
	return text.String()
}
