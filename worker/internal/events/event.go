// Package events publishes what happened to messages, and reads it back.
package events

import (
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
)

// NoID stands for the id in an event that is about no single message.
const NoID = "_"

// Event is the public JSON of an event. It never holds the payload.
type Event struct {
	Type           flows.EventType `json:"type"`
	At             time.Time       `json:"at"`
	Flow           string          `json:"flow"`
	Receiver       string          `json:"receiver"`
	ID             string          `json:"id"`
	Subject        string          `json:"subject"`
	Attempts       int             `json:"attempts"`
	Error          string          `json:"error,omitempty"`
	Reason         flows.Reason    `json:"reason,omitempty"`
	CustomStatus   string          `json:"custom_status,omitempty"`
	ConversationID string          `json:"conversation_id,omitempty"`
	// Bucket and Key are set if the message has, or just had, an entry. So they
	// mark the events of a redrive.
	Bucket string `json:"bucket,omitempty"`
	Key    string `json:"key,omitempty"`
	// RetryAt is when the next attempt is due.
	RetryAt time.Time `json:"retry_at,omitzero"`
	// Detail is from a transient acknowledgment.
	Detail string `json:"detail,omitempty"`
	// Attempt is the try that caused a retry, waiting or completed event.
	Attempt *store.Attempt `json:"attempt,omitempty"`
	// Digest is set in the notification that ends a throttled window.
	Digest *Digest `json:"digest,omitempty"`
}

// Digest counts the events that a throttle kept back.
type Digest struct {
	Count   int                  `json:"count"`
	Reasons map[flows.Reason]int `json:"reasons,omitempty"`
	Since   time.Time            `json:"since"`
	Until   time.Time            `json:"until"`
}

// About is the key of the message that the event is about.
func (e *Event) About() store.Key { return store.Key{Flow: e.Flow, Receiver: e.Receiver, ID: e.ID} }

// Of describes an entry in an event.
func Of(t flows.EventType, bucket string, e *store.Entry) *Event {
	return &Event{
		Type: t, Flow: e.Flow, Receiver: e.Receiver, ID: e.ID, Subject: e.Subject, Attempts: e.Attempts,
		Error: e.Error, Reason: e.Reason, CustomStatus: e.CustomStatus, ConversationID: e.ConversationID,
		Bucket: bucket, Key: e.String(),
	}
}
