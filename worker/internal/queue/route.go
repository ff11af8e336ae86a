package queue

import (
	"github.com/redrive-nats/redrive/flows"
)

// Scope is the message as a flow's expressions see it.
func (m *Message) Scope(flow string) flows.Scope {
	return flows.Scope{ID: m.ID, Flow: flow, Subject: m.Subject, Attempt: 1, Header: m.Header, Data: m.Data}
}

// Route returns the receivers of a message and sets its order key. A key that
// cannot be computed stays empty: the attempt computes it again, and escalates.
func (m *Message) Route(f *flows.Flow) ([]string, error) {
	if f.Pick == nil && f.Order == nil {
		return f.To, nil
	}
	scope := m.Scope(f.Name)
	to, err := f.Route(&scope)
	if err == nil && len(to) > 0 && f.Order != nil {
		m.OrderKey, _ = f.Order.Key.Text(&scope)
	}
	return to, err
}
