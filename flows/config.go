// Package flows says what should happen to messages: it loads and validates the
// flow file, evaluates its expressions and gives the verdict on an attempt.
// It knows no NATS, and reads the clock only to stop a runaway expression.
package flows

import (
	"time"

	"github.com/robfig/cron/v3"
)

// Config is a flow file. Get one from Load, or build it from structs, in which
// a zero value stands for the default.
type Config struct {
	// Namespaces maps the prefixes that xpath() may use to XML namespaces.
	Namespaces map[string]string    `key:"namespaces"`
	Receivers  map[string]*Receiver `key:"receivers"`
	Flows      map[string]*Flow     `key:"flows"`

	origin origin
}

// Flow takes the messages of some subjects to one or more receivers.
type Flow struct {
	// Name is the flow's key in Config.Flows. Prepare sets it.
	Name     string
	Subjects []string `key:"subjects"`
	// MaxBytes bounds the flow's own stream. Zero is no bound.
	MaxBytes int64 `key:"max_bytes"`
	// Stream names an existing stream to read instead, and requires Start.
	Stream string   `key:"stream"`
	Start  Start    `key:"start"`
	To     []string `key:"to"`
	// Pick narrows To for each message. Nil sends to all of To.
	Pick *Expr `key:"pick"`
	// Concurrency bounds running attempts per receiver and replica. Default 64.
	Concurrency int   `key:"concurrency"`
	Retry       Retry `key:"retry"`
	Store       Store `key:"store"`
	// Redrive is the timer over the flow's entries. Nil is no timer.
	Redrive *Redrive `key:"redrive"`
	// Order keeps the messages of one key in sequence. Nil is no order.
	Order *Order `key:"order"`
	// ConversationID is nil for the header Redrive-Conversation-Id.
	ConversationID *Expr    `key:"conversation_id"`
	Notify         []Notify `key:"notify"`
	Events         Events   `key:"events"`

	derived derived
}

// derived is what Prepare took from the namespace, so that preparing again for
// another one replaces it.
type derived struct {
	bucket, stream string
	start          Start
}

// Start is where a flow begins in an existing stream.
type Start string

// The places to start.
const (
	StartNew Start = "new"
	StartAll Start = "all"
)

// Events says which deliveries publish a completed event.
type Events string

// The choices for Events. The default is EventsFailures.
const (
	EventsFailures Events = "failures"
	EventsAll      Events = "all"
)

// Store says where and how a flow's escalated messages are kept.
type Store struct {
	// Bucket is the KV bucket. Empty is the one named after the namespace.
	Bucket       string    `key:"bucket"`
	CustomStatus *Template `key:"custom_status"`
}

// Redrive is a timer that sends stored messages again.
type Redrive struct {
	// Every and Cron exclude each other, and one is required.
	Every time.Duration `key:"every"`
	Cron  string        `key:"cron"`
	// Batch bounds the entries per tick, for all replicas together. Default 1000.
	Batch int `key:"batch"`
	// MaxRedrives leaves alone the entries redriven this often. Zero is no bound.
	MaxRedrives int `key:"max_redrives"`
	// Reasons selects entries; "all" takes any. Empty takes what Retry retries.
	Reasons []Reason `key:"reasons"`

	schedule cron.Schedule
}

// Order keeps the messages of one key in stream order.
type Order struct {
	Key          *Expr        `key:"key"`
	OnEscalation OnEscalation `key:"on_escalation"`
}

// OnEscalation is what a key's later messages do when one escalates.
type OnEscalation string

// The choices for OnEscalation. The default is Hold.
const (
	Hold OnEscalation = "hold"
	Skip OnEscalation = "skip"
)

// Notify sends some of a flow's events to a receiver.
type Notify struct {
	Events []EventType `key:"events"`
	To     string      `key:"to"`
	// Throttle bounds notifications per event type. Default 10 in 10 minutes.
	Throttle Rate `key:"throttle"`
}

// EventType names a kind of event.
type EventType string

// The types of event.
const (
	Escalated EventType = "escalated"
	Retried   EventType = "retry"
	Completed EventType = "completed"
	Waiting   EventType = "waiting"
	Discarded EventType = "discarded"
	Outage    EventType = "outage"
	Restored  EventType = "restored"
)

// Rate is a count per period. The zero Rate is no limit.
type Rate struct {
	Count int
	Per   time.Duration
}
