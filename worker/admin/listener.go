package admin

import (
	"strings"
	"sync"

	"github.com/goccy/go-json"
	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// listener hears the events that end redrives, as the workers publish them.
type listener struct {
	admin *Admin

	mu sync.Mutex
	// subscriptions is keyed by state.Pair, and expected by the entry's key.
	subscriptions map[string][]*nats.Subscription
	expected      map[string]expectation
}

type expectation struct {
	attempts int
	heard    chan *Event
}

func newListener(a *Admin) *listener {
	return &listener{admin: a, subscriptions: map[string][]*nats.Subscription{}, expected: map[string]expectation{}}
}

// expect returns a channel for the first event that ends a redrive of e.
func (l *listener) expect(e Entry) (<-chan *Event, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if pair := state.Pair(e.Flow, e.Receiver); l.subscriptions[pair] == nil {
		for _, t := range []flows.EventType{flows.Completed, flows.Retried, flows.Waiting, flows.Discarded} {
			subject := l.admin.names.Event(t, store.Key{Flow: e.Flow, Receiver: e.Receiver, ID: "*"})
			sub, err := l.admin.client.NC.Subscribe(subject, l.hear)
			if err != nil {
				return nil, err
			}
			l.subscriptions[pair] = append(l.subscriptions[pair], sub)
		}
	}
	heard := make(chan *Event, 1)
	l.expected[e.String()] = expectation{e.Attempts, heard}
	return heard, nil
}

func (l *listener) forget(e Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.expected, e.String())
}

func (l *listener) hear(m *nats.Msg) {
	_, rest, _ := strings.Cut(m.Subject, ".")
	kind, key, _ := strings.Cut(rest, ".")
	l.mu.Lock()
	x, expected := l.expected[key]
	l.mu.Unlock()
	if !expected {
		return
	}
	event := &Event{Type: flows.EventType(kind)}
	if event.Type == flows.Retried || event.Type == flows.Waiting {
		// An event about an earlier attempt can be published again after a crash.
		if json.Unmarshal(m.Data, event) != nil || event.Attempts <= x.attempts {
			return
		}
	}
	select {
	case x.heard <- event:
	default:
	}
}

func (l *listener) close() {
	for _, subs := range l.subscriptions {
		for _, sub := range subs {
			_ = sub.Unsubscribe()
		}
	}
}
