package worker

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/receivers"
)

// Delivery is what one receiver would get for a message. It holds no secret.
type Delivery struct {
	Flow string
	// Receiver is "_" if none would be picked. If Err is nil too, the pick gave an
	// empty list, and the message would be completed unsent.
	Receiver string
	// Target says where to, such as "POST https://erp.example.com/orders".
	Target string
	Header map[string][]string
	Body   []byte
	// Err is why the message would be escalated instead.
	Err error
}

// Preview shows, offline, what the first attempts at a message would send. It
// fails if no flow takes the subject.
func Preview(cfg *flows.Config, subject string, header nats.Header, data []byte, opts ...Option) ([]Delivery, error) {
	s, err := configure(cfg, opts)
	if err != nil {
		return nil, err
	}
	var all []Delivery
	for _, name := range slices.Sorted(maps.Keys(s.Config.Flows)) {
		f := s.Config.Flows[name]
		if slices.ContainsFunc(f.Subjects, func(pattern string) bool { return flows.SubjectMatches(pattern, subject) }) {
			id := queue.NewIDs(s.Namespace, name).Of(time.Now(), 1)
			all = append(all, preview(s.Config, f, queue.Message{ID: id, Subject: subject, Header: header, Data: data})...)
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("no flow takes the subject %q", subject)
	}
	return all, nil
}

func preview(cfg *flows.Config, f *flows.Flow, m queue.Message) []Delivery {
	to, err := m.Route(f)
	if len(to) == 0 {
		return []Delivery{{Flow: f.Name, Receiver: store.NoReceiver, Err: err}}
	}
	all := make([]Delivery, len(to))
	for i, name := range to {
		request := receivers.Request{Scope: m.Scope(f.Name)}
		request.Receiver = name
		request.ConversationID = f.Conversation(&request.Scope)
		d := Delivery{Flow: f.Name, Receiver: name}
		if f.Order != nil {
			request.OrderKey, d.Err = f.Order.Key.Text(&request.Scope)
		}
		if c := cfg.Receivers[name].Correlate; c != nil && d.Err == nil {
			_, d.Err = c.Sent.Text(&request.Scope)
		}
		if d.Err == nil {
			var sent receivers.Sent
			sent, d.Err = receivers.Preview(f, cfg.Receivers[name], &request, cfg.Secrets())
			d.Target, d.Header, d.Body = sent.Target, sent.Header, sent.Body
		}
		all[i] = d
	}
	return all
}
