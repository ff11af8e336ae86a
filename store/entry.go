// Package store is the data store: the KV buckets that hold escalated messages.
package store

import (
	"time"

	"github.com/redrive-nats/redrive/flows"
)

// Entry is one escalated message with all that is known about its failure.
type Entry struct {
	Key
	// Revision is the KV revision that was read or last written.
	Revision uint64
	// WrittenAt is when the server took that revision. Only reads set it.
	WrittenAt time.Time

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

	// Headers and Payload are as published, byte for byte. Payload must not
	// change once the entry is stored.
	Headers map[string][]string
	Payload []byte

	// Edits counts replacements of the payload, and Edited is the latest.
	Edits  int
	Edited []byte

	// Notification is the event, as JSON, if the entry is a notification about
	// the message and not the message itself.
	Notification []byte

	History []Attempt

	stored footprint
}

// footprint is what an Entry remembers of the revision that it came from.
type footprint struct {
	objects objectNames
	// edits is the value of Edits that objects.edited belongs to.
	edits int
	// origin is the revision that created the entry.
	origin uint64
	// summary marks an entry that was read in part and must not be written.
	summary bool
}

// Body is what a redrive sends: the latest edit, or else the payload.
func (e *Entry) Body() []byte {
	if e.Edits > 0 {
		return e.Edited
	}
	return e.Payload
}
