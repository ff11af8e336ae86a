// Package flows says what should happen to messages: it loads and validates the
// flow file, evaluates its expressions and gives the verdict on an attempt.
// It knows no NATS and reads no clock.
package flows

import "time"

// Config is a flow file. Get one from Load, or build it from structs, in which
// a zero value stands for the default.
type Config struct {
	// Namespaces maps the prefixes that xpath() may use to XML namespaces.
	Namespaces map[string]string
	Receivers  map[string]*Receiver
	Flows      map[string]*Flow
}

// Flow takes the messages of some subjects to one or more receivers.
type Flow struct {
	// Name is the flow's key in Config.Flows. Prepare sets it.
	Name     string
	Subjects []string
	// MaxBytes bounds the flow's own stream. Zero is no bound.
	MaxBytes int64
	// Stream names an existing stream to read instead, and requires Start.
	Stream string
	Start  Start
	To     []string
	// Pick narrows To for each message. Nil sends to all of To.
	Pick *Expr
	// Concurrency bounds running attempts per receiver and replica. Default 64.
	Concurrency int
	Retry       Retry
	Store       Store
	// Redrive is the timer over the flow's entries. Nil is no timer.
	Redrive *Redrive
	// Order keeps the messages of one key in sequence. Nil is no order.
	Order *Order
	// ConversationID is nil for the header Redrive-Conversation-Id.
	ConversationID *Expr
	Notify         []Notify
	Events         Events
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
	Bucket       string
	CustomStatus *Template
}

// Redrive is a timer that sends stored messages again.
type Redrive struct {
	// Every and Cron exclude each other, and one is required.
	Every time.Duration
	Cron  string
	// Batch bounds the entries per tick, for all replicas together. Default 1000.
	Batch int
	// MaxRedrives leaves alone the entries redriven this often. Zero is no bound.
	MaxRedrives int
	// Reasons selects entries; "all" takes any. Empty takes what Retry retries.
	Reasons []Reason
}

// Order keeps the messages of one key in stream order.
type Order struct {
	Key          *Expr
	OnEscalation OnEscalation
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
	Events []EventType
	To     string
	// Throttle bounds notifications per event type. Default 10 in 10 minutes.
	Throttle Rate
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
