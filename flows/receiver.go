package flows

import "time"

// Receiver is something that takes messages. Exactly one of HTTP, NATS, Email
// and Handler is set.
type Receiver struct {
	// Name is the receiver's key in Config.Receivers. Prepare sets it.
	Name  string
	HTTP  *HTTP  `key:"http"`
	NATS  *NATS  `key:"nats"`
	Email *Email `key:"email"`
	// Handler means Go code, given to the worker under the receiver's name.
	Handler bool `key:"handler"`

	// Map builds the body. Nil sends the payload as published.
	Map *Expr `key:"map"`
	// Outcome overrides how a response is judged.
	Outcome *Expr `key:"outcome"`
	// Timeout bounds one attempt, from connect to last byte. Default 20s.
	Timeout time.Duration `key:"timeout"`
	Ack     Ack           `key:"ack"`
	// AckTimeout bounds the wait with AckApplication. Default 1h.
	AckTimeout time.Duration `key:"ack_timeout"`
	Correlate  *Correlate    `key:"correlate"`
	// Rate bounds attempts, for all flows and replicas together.
	Rate    Rate     `key:"rate"`
	Breaker *Breaker `key:"breaker"`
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
	URL *Template `key:"url"`
	// Method defaults to POST.
	Method string `key:"method"`
	// Headers override what Redrive would send; an empty value removes a header.
	Headers map[string]*Template `key:"headers"`
	// ForwardHeaders names message headers to pass on. A final * matches any rest.
	ForwardHeaders []string `key:"forward_headers"`
	// Sign holds Standard Webhooks secrets, several while rotating.
	Sign   []Secret `key:"sign"`
	Basic  *Basic   `key:"basic"`
	OAuth2 *OAuth2  `key:"oauth2"`
	CSRF   *CSRF    `key:"csrf"`
	TLS    *TLS     `key:"tls"`

	// environment is what the URLs and headers took from the environment.
	environment []string
}

// Basic is HTTP basic authentication.
type Basic struct {
	User     string `key:"user"`
	Password Secret `key:"password"`
}

// OAuth2 is the client credentials grant.
type OAuth2 struct {
	TokenURL     string   `key:"token_url"`
	ClientID     string   `key:"client_id"`
	ClientSecret Secret   `key:"client_secret"`
	Scopes       []string `key:"scopes"`
}

// CSRF fetches an OData X-CSRF-Token and its cookies.
type CSRF struct {
	URL string `key:"url"`
}

// TLS names PEM files. In a flow file they are relative to that file.
type TLS struct {
	CA   string `key:"ca"`
	Cert string `key:"cert"`
	Key  string `key:"key"`
}

// NATS is a service that replies or a stream. Exactly one field is set.
type NATS struct {
	Request *Template `key:"request"`
	Publish *Template `key:"publish"`
}

// Email is a mailbox. Without Subject or Body a default text is sent.
type Email struct {
	To      []string  `key:"to"`
	Subject *Template `key:"subject"`
	Body    *Template `key:"body"`
}

// Correlate takes ordinary messages on Subjects as acknowledgments.
type Correlate struct {
	Subjects []string `key:"subjects"`
	// Sent and Reply give the values that must be equal, as text.
	Sent  *Expr `key:"sent"`
	Reply *Expr `key:"reply"`
	// Status gives positive, transient or permanent. Nil is positive.
	Status *Expr `key:"status"`
}

// Breaker stops sending to a receiver that keeps failing.
type Breaker struct {
	// After is the number of different messages that fail in a row. Default 20.
	After int `key:"after"`
	// Probe is the time between tries during an outage. Default 30s.
	Probe time.Duration `key:"probe"`
}

func (n *NATS) subject() *Template {
	if n.Request != nil {
		return n.Request
	}
	return n.Publish
}
