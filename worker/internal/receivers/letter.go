package receivers

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/redrive-nats/redrive/worker/internal/events"
)

// maxMailField keeps a header without spaces within a mail's line of 998 bytes.
const maxMailField = 800

// letter is a mail without its addresses.
type letter struct {
	// fields includes the subject.
	fields     fields
	text       string
	attachment []byte
}

// author writes mail for one installation.
type author struct {
	namespace, publicURL string
}

// write fails only through an expression.
func (a author) write(s *spec, r *Request) (l letter, err error) {
	var subject string
	var e events.Event
	if r.isNotification() {
		e = parseEvent(r)
		subject, l.text = a.describe(e, r.URL)
	} else {
		subject = fmt.Sprintf("[Redrive] %s: message on %s", r.Flow, r.Subject)
	}
	if e.Digest == nil { // templates are about one message
		if subject, err = l.fill(s, r, subject); err != nil {
			return l, err
		}
	}
	l.setFields(r, subject)
	return l, nil
}

// fill applies the receiver's templates and map, and returns the subject.
func (l *letter) fill(s *spec, r *Request, fallback string) (subject string, err error) {
	if s.Email.Subject != nil {
		if subject, err = s.Email.Subject.Plain(&r.Scope); err != nil {
			return "", fmt.Errorf("email.subject: %w", err)
		}
	}
	if strings.TrimSpace(subject) == "" {
		subject = fallback
	}
	return subject, l.fillBody(s, r)
}

func (l *letter) fillBody(s *spec, r *Request) error {
	if s.Email.Body != nil {
		text, err := s.Email.Body.Plain(&r.Scope)
		if err != nil {
			return fmt.Errorf("email.body: %w", err)
		}
		if strings.TrimSpace(text) != "" || !r.isNotification() {
			l.text = asText([]byte(text))
		}
		return nil
	}
	if r.isNotification() && s.Map == nil {
		return nil
	}
	c, err := s.content(r)
	if utf8.Valid(c.data) && !bytes.ContainsRune(c.data, 0) {
		l.text = string(c.data)
	} else {
		l.text, l.attachment = "The message is attached.\n", c.data
	}
	return err
}

func (l *letter) setFields(r *Request, subject string) {
	l.fields.addOwn(r)
	for i, field := range l.fields {
		l.fields[i].Value = bounded(asText([]byte(field.Value)), maxMailField)
	}
	l.fields.add("Auto-Submitted", "auto-generated") // no out-of-office replies
	l.fields.add("Subject", shorten(oneLine(subject), maxMailField))
}

// oneLine keeps text from posing as further lines of a mail.
func oneLine(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == '\u2028' || r == '\u2029' {
			return ' '
		}
		return r
	}, asText([]byte(text))))
}
