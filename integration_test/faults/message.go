// Package faults runs real workers and NATS servers under load while it breaks
// them, and checks what the receivers saw against what was published.
//
// The checker is in the plain files and knows nothing of NATS. The runs are
// behind the build tag faults; docs/testing.md describes them.
package faults

import (
	"bytes"
	"fmt"
	"strings"
	"time"
)

// Route is one receiver of one flow.
type Route struct {
	Flow, Receiver string
	// Ordered means strict order per key, held behind an escalation.
	Ordered bool
}

func (r Route) String() string { return r.Flow + "." + r.Receiver }

// Message is the Number-th message of a key, from 0.
type Message struct {
	Flow        string
	Key, Number int
	// Try counts the publishes before this one. A publish without an answer may
	// have been stored, so a stream can hold a message twice, under two ids.
	Try int
}

func (m Message) String() string { return fmt.Sprintf("key %d number %d", m.Key, m.Number) }

const payloadFormat = `{"flow":%q,"key":%d,"number":%d,"try":%d,`

var padding = `"text":"` + strings.Repeat("<é> ", 40) + `"}`

// Payload is what gets published.
func (m Message) Payload() []byte {
	return append(fmt.Appendf(make([]byte, 0, 320), payloadFormat, m.Flow, m.Key, m.Number, m.Try), padding...)
}

// ParseMessage reports false unless payload is a Payload, byte for byte.
func ParseMessage(payload []byte) (m Message, ok bool) {
	_, err := fmt.Fscanf(bytes.NewReader(payload), payloadFormat, &m.Flow, &m.Key, &m.Number, &m.Try)
	return m, err == nil && bytes.Equal(payload, m.Payload())
}

// Answer is what a receiver makes of a call.
type Answer string

const (
	// Taken is a 200, or a 202 and a positive acknowledgment.
	Taken Answer = "taken"
	// Failed is worth a retry.
	Failed Answer = "failed"
	// Rejected is for good: the message belongs in the data store.
	Rejected Answer = "rejected"
	// Ignored is a 202 that no acknowledgment follows.
	Ignored Answer = "ignored"
)

// Call is one request to a receiver.
type Call struct {
	Message
	At time.Time
	// ID and Attempt are Redrive's headers, and Worker names the sender.
	ID, Worker string
	Attempt    int
	Answer     Answer
}

// Clock is how times are shown, to be found again in the logs.
const Clock = "15:04:05.000"

func (c Call) String() string {
	return fmt.Sprintf("%s %v (publish %d, id %s) attempt %d from %s: %s", c.At.Format(Clock), c.Message, c.Try, c.ID, c.Attempt, c.Worker, c.Answer)
}
