package faults

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is the promise that a Violation breaks.
type Kind string

const (
	// Lost is an accepted message that is neither delivered nor stored.
	Lost Kind = "lost"
	// Disorder is a call that is neither a key's latest number nor the next, or
	// that comes before the latest was taken.
	Disorder Kind = "out of order"
	// Corrupt is a call or an entry whose payload was not published to its flow.
	Corrupt Kind = "corrupt"
	// TwoIDs is one published message under two ids.
	TwoIDs Kind = "two ids"
	// SharedID is one id on two messages.
	SharedID Kind = "shared id"
	// Escalations is an entry with no escalation or several, or an escalation of
	// a message that is neither stored nor delivered.
	Escalations Kind = "escalations"
	// Stranded is an entry that the timer should have redriven and removed.
	Stranded Kind = "not redriven"
)

// Violation is a broken promise, with the evidence.
type Violation struct {
	Kind Kind
	Text string
}

func (l *Ledger) violate(kind Kind, format string, args ...any) {
	l.violations = append(l.violations, Violation{kind, fmt.Sprintf(format, args...)})
}

// Remains is what NATS holds after a run, by <flow>.<receiver>.<id>.
type Remains struct {
	// Entries has the payloads in the data store.
	Entries map[string][]byte
	// Escalations counts the events in the escalation stream.
	Escalations map[string]int
	// Redriven lists the entries that a completed event shows to have existed.
	Redriven []string
}

// Audit returns all violations of a finished run. Call it once.
func (l *Ledger) Audit(r Remains) []Violation {
	l.mu.Lock()
	defer l.mu.Unlock()
	stored := l.auditEntries(r)
	byKey := map[string]*account{}
	for _, b := range l.books {
		for key, k := range b.keys {
			for number := range k.accounts {
				a := &k.accounts[number]
				if a.accepted && !a.answered(Taken) && !stored[a] {
					l.violate(Lost, "%v: %v, published at %s%s", b.Route, Message{Key: key, Number: number}, a.offered.Format(Clock), evidence(a.calls))
				}
				l.index(byKey, b, a)
			}
		}
	}
	l.auditEscalations(r, byKey)
	return l.violations
}

// auditEntries returns the accounts that have an intact entry.
func (l *Ledger) auditEntries(r Remains) map[*account]bool {
	stored := map[*account]bool{}
	for key, payload := range r.Entries {
		m, intact := ParseMessage(payload)
		a := l.book(key[:max(strings.LastIndexByte(key, '.'), 0)]).account(m)
		if !intact || a == nil {
			l.violate(Corrupt, "the entry %s holds what was never published to it: %.100q", key, payload)
			continue
		}
		if stored[a] = true; !a.answered(Rejected) {
			l.violate(Stranded, "the entry %s%s", key, evidence(a.calls))
		}
	}
	return stored
}

func (l *Ledger) index(byKey map[string]*account, b *book, a *account) {
	for _, c := range a.calls {
		key := b.String() + "." + c.ID
		if other := byKey[key]; other != nil && other != a {
			l.violate(SharedID, "%v: %v%s", b.Route, c, evidence(other.calls))
		}
		byKey[key] = a
	}
}

func (l *Ledger) auditEscalations(r Remains, byKey map[string]*account) {
	keys := slices.Clone(r.Redriven)
	for key := range r.Entries {
		keys = append(keys, key)
	}
	for key := range r.Escalations {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		a := byKey[key]
		if a == nil {
			a = &account{}
		}
		if n := r.Escalations[key]; n != 1 {
			l.violate(Escalations, "the entry %s has %d escalations%s", key, n, evidence(a.calls))
		} else if r.Entries[key] == nil && !a.answered(Taken) {
			l.violate(Escalations, "%s was escalated, and is neither stored nor delivered%s", key, evidence(a.calls))
		}
	}
}
