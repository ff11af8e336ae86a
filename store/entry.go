// Package store is the data store: the KV buckets that hold escalated messages.
package store

import (
	"time"

	"github.com/redrive-nats/redrive/flows"
)

// Key names an entry. Its text form is <flow>.<receiver>.<id>.
type Key struct {
	Flow, Receiver, ID string
}

// NoReceiver stands in a Key when no receiver was picked.
const NoReceiver = "_"

func (k Key) String() string { return k.Flow + "." + k.Receiver + "." + k.ID }

// Entry is one escalated message with all that is known about its failure.
type Entry struct {
	Key
	// Revision is the KV revision that was read or last written.
	Revision uint64

	// Attempts is the number of the latest attempt, counting on through redrives.
	Attempts int
	Error    string
	Reason   flows.Reason
	// Retryable says that the latest failure was of a kind that gets retried.
	Retryable bool

	Subject        string
	CustomStatus   string
	ConversationID string
	OrderKey       string
	PublishedAt    time.Time
	StoredAt       time.Time
	Redrives       int

	// Headers and Payload are as published, byte for byte.
	Headers map[string][]string
	Payload []byte

	// Edits counts replacements of the payload, and Edited is the latest.
	Edits  int
	Edited []byte

	// Notification is the event, as JSON, if the entry is a notification about
	// the message and not the message itself.
	Notification []byte

	History []Attempt
}

// Attempt is the record of one try. It holds no secret.
type Attempt struct {
	Attempt         int                 `json:"attempt"`
	At              time.Time           `json:"at"`
	DurationMS      int64               `json:"duration_ms"`
	Error           string              `json:"error,omitempty"`
	StatusCode      int                 `json:"status_code,omitempty"`
	RequestHeaders  map[string][]string `json:"request_headers,omitempty"`
	ResponseHeaders map[string][]string `json:"response_headers,omitempty"`
	ResponseBody    string              `json:"response_body,omitempty"`
}
