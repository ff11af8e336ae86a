package monitor

import (
	"net/http"
	"slices"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/admin"
)

// stepsShown bounds the timeline of a message that has had very many attempts.
const stepsShown = 200

type messageView struct {
	*admin.Message
	// Facts come from the entry, or else from the events.
	Facts             store.Entry
	RetryAt           time.Time
	Payload, Original *payloadView
	Steps             []step
	// Omitted counts the steps that are left out after the first.
	Omitted int
}

// step is a point on the timeline: an attempt, or else something in words.
type step struct {
	At          time.Time
	Tone, Title string
	Text        string
	Attempt     *store.Attempt
	Open        bool
}

func (m *Monitor) messagePage(w http.ResponseWriter, r *http.Request) error {
	all, err := m.admin.Show(r.Context(), r.PathValue("key"))
	if err != nil {
		return err
	}
	p := page{template: "receivers", Title: "Message " + all[0].ID, Section: "messages", View: all}
	if len(all) == 1 {
		p.template, p.View = "message", viewOf(all[0])
		if stage := all[0].Stage; stage == admin.StageRetrying || stage == admin.StageWaiting {
			p.Refresh = refreshEvery
		}
	}
	return m.render(w, r, p)
}

func viewOf(m *admin.Message) *messageView {
	v := &messageView{Message: m, Steps: timeline(m)}
	if v.Omitted = max(len(v.Steps)-stepsShown, 0); v.Omitted > 0 {
		v.Steps = slices.Delete(v.Steps, 1, 1+v.Omitted)
	}
	if m.Entry != nil {
		v.Facts, v.Payload = *m.Entry.Entry, showPayload(m.Entry.Body())
		if m.Entry.Edits > 0 {
			v.Original = showPayload(m.Entry.Payload)
		}
		return v
	}
	last := m.Events[len(m.Events)-1]
	v.Facts = store.Entry{Subject: last.Subject, Attempts: last.Attempts, ConversationID: last.ConversationID, CustomStatus: last.CustomStatus}
	if m.Stage == admin.StageRetrying {
		v.Facts.Error, v.Facts.Reason, v.RetryAt = last.Error, last.Reason, last.RetryAt
	}
	return v
}

func timeline(m *admin.Message) (steps []step) {
	for i := range m.Attempts {
		a := &m.Attempts[i]
		s := step{At: a.At, Tone: "completed", Attempt: a, Open: i == len(m.Attempts)-1}
		if a.Error != "" {
			s.Tone = "retrying"
		}
		steps = append(steps, s)
	}
	for _, e := range m.Events {
		if s, shown := eventStep(e); shown {
			steps = append(steps, s)
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return a.At.Compare(b.At) })
	if m.Entry != nil && !m.Entry.PublishedAt.IsZero() {
		steps = slices.Insert(steps, 0, step{At: m.Entry.PublishedAt, Title: "Published"})
	}
	return steps
}

func eventStep(e *admin.Event) (s step, shown bool) {
	s = step{At: e.At, Tone: string(e.Type)}
	switch e.Type {
	case flows.Escalated:
		s.Title = "Escalated to the data store"
	case flows.Completed:
		s.Title = "Completed"
	case flows.Discarded:
		s.Title = "Discarded"
	case flows.Waiting:
		if s.Title, s.Text = "Awaiting acknowledgment", e.Detail; e.Attempt == nil {
			s.Title = "Transient acknowledgment"
		}
	default:
	}
	return s, s.Title != ""
}
