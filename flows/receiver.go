package flows

import "time"

// Receiver is something that takes messages. Exactly one of HTTP, NATS, Email
// and Handler is set.
type Receiver struct {
	// Name is the receiver's key in Config.Receivers. Prepare sets it.
	Name  string
	HTTP  *HTTP
	NATS  *NATS
	Email *Email
	// Handler means Go code, given to the worker under the receiver's name.
	Handler bool

	// Map builds the body. Nil sends the payload as published.
	Map *Expr
	// Outcome overrides how a response is judged.
	Outcome *Expr
	// Timeout bounds one attempt, from connect to last byte. Default 20s.
	Timeout time.Duration
	Ack     Ack
	// AckTimeout bounds the wait with AckApplication. Default 1h.
	AckTimeout time.Duration
	Correlate  *Correlate
	// Rate bounds attempts, for all flows and replicas together.
	Rate    Rate
	Breaker *Breaker
}

// Ack says when a send is complete.
type Ack string

// The choices for Ack. The default is AckTransport.
const (
	AckNone        Ack = "none"
	AckTransport   Ack = "transport"
	AckApplication Ack = "application"
)

// HTTP is an endpoint.
type HTTP struct {
	// URL may hold expressions in its path and query only.
	URL *Template
	// Method defaults to POST.
	Method string
	// Headers override what Redrive would send; an empty value removes a header.
	Headers map[string]*Template
	// ForwardHeaders names message headers to pass on. A final * matches any rest.
	ForwardHeaders []string
	// Sign holds Standard Webhooks secrets, several while rotating.
	Sign   []Secret
	Basic  *Basic
	OAuth2 *OAuth2
	CSRF   *CSRF
	TLS    *TLS
}

// Basic is HTTP basic authentication.
type Basic struct {
	User     string
	Password Secret
}

// OAuth2 is the client credentials grant.
type OAuth2 struct {
	TokenURL     string
	ClientID     string
	ClientSecret Secret
	Scopes       []string
}

// CSRF fetches an OData X-CSRF-Token and its cookies.
type CSRF struct {
	URL string
}

// TLS names PEM files. In a flow file they are relative to that file.
type TLS struct {
	CA, Cert, Key string
}

// NATS is a service that replies or a stream. Exactly one field is set.
type NATS struct {
	Request *Template
	Publish *Template
}

// Email is a mailbox. Without Subject or Body a default text is sent.
type Email struct {
	To      []string
	Subject *Template
	Body    *Template
}

// Correlate takes ordinary messages on Subjects as acknowledgments.
type Correlate struct {
	Subjects []string
	// Sent and Reply give the values that must be equal, as text.
	Sent, Reply *Expr
	// Status gives positive, transient or permanent. Nil is positive.
	Status *Expr
}

// Breaker stops sending to a receiver that keeps failing.
type Breaker struct {
	// After is the number of different messages that fail in a row. Default 20.
	After int
	// Probe is the time between tries during an outage. Default 30s.
	Probe time.Duration
}
