package receivers

import (
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/flows"
)

// Deps is what receivers need from the worker.
type Deps struct {
	NC       *nats.Conn
	JS       jetstream.JetStream
	Handlers map[string]Handler
	SMTP     SMTP
	// Secrets are kept out of every result; see flows.Config.Secrets.
	Secrets []string
	// Namespace appears in the commands that a mail suggests.
	Namespace string
	// PublicURL is the link in mail that has none of its own, such as a digest.
	PublicURL string
	// Stopping is closed when a stop begins. A silent mail server must not hold that up.
	Stopping <-chan struct{}
}

// SMTP is the mail server, and the sender's address.
type SMTP struct {
	URL  flows.Secret
	From string
}

// Check reports the settings that are set and malformed.
func (s SMTP) Check() error {
	var urlErr, fromErr error
	if s.URL != "" {
		_, urlErr = parseMailServer(s.URL.Reveal())
	}
	if s.From != "" {
		_, fromErr = parseSender(s.From)
	}
	return errors.Join(urlErr, fromErr)
}

// New returns the receiver r of a prepared flow. It connects nowhere, and fails
// if a handler, a mail setting or a PEM file is missing or wrong.
func New(flow *flows.Flow, r *flows.Receiver, d Deps) (Receiver, error) {
	receiver, err := build(newSpec(flow, r, d.Secrets), d)
	if err != nil {
		return nil, fmt.Errorf("receiver %q: %w", r.Name, err)
	}
	return receiver, nil
}

var errNoKind = errors.New("it needs one of http, nats, email and handler")

func build(s spec, d Deps) (Receiver, error) {
	switch {
	case s.HTTP != nil:
		return newHTTP(s)
	case s.NATS != nil && s.NATS.Request != nil:
		return &requester{spec: s, inbox: newInbox(d.NC)}, nil
	case s.NATS != nil:
		return &publisher{spec: s, nc: d.NC, js: d.JS}, nil
	case s.Email != nil:
		return newMailer(s, d)
	case s.Handler:
		return newHandler(s, d)
	default:
		return nil, errNoKind
	}
}
