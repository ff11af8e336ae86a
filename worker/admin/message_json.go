package admin

import (
	"encoding/json"
	"time"

	"github.com/redrive-nats/redrive/store"
)

// MarshalJSON gives a stored message the fields of its entry. Any message has
// its key, its Stage as "status", its Attempts as "history", and its "events".
func (m *Message) MarshalJSON() ([]byte, error) {
	var entry []byte
	var err error
	if m.Entry != nil {
		entry, err = m.Entry.MarshalJSON()
	} else {
		last := m.Events[len(m.Events)-1]
		entry, err = json.Marshal(unstored{m.String(), m.Flow, m.Receiver, m.ID, last.Subject, last.Attempts, last.ConversationID})
	}
	if err != nil {
		return nil, err
	}
	common, err := json.Marshal(timeline{m.Stage, m.Deadline, m.Detail, nonNil(m.Attempts), nonNil(m.Events)})
	if err != nil {
		return nil, err
	}
	fields := map[string]json.RawMessage{}
	for _, object := range [][]byte{entry, common} {
		if err := json.Unmarshal(object, &fields); err != nil {
			return nil, err
		}
	}
	return json.Marshal(fields)
}

type unstored struct {
	Key            string `json:"key"`
	Flow           string `json:"flow"`
	Receiver       string `json:"receiver"`
	ID             string `json:"id"`
	Subject        string `json:"subject"`
	Attempts       int    `json:"attempts"`
	ConversationID string `json:"conversation_id,omitempty"`
}

type timeline struct {
	Status   Stage           `json:"status"`
	Deadline time.Time       `json:"ack_deadline,omitzero"`
	Detail   string          `json:"ack_detail,omitempty"`
	History  []store.Attempt `json:"history"`
	Events   []*Event        `json:"events"`
}

func nonNil[T any](list []T) []T { return append([]T{}, list...) }
