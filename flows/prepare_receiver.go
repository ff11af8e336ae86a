package flows

import (
	"net/mail"
	"slices"
	"strings"
	"time"
)

func (p *preparation) receiver(name string, r Receiver) *Receiver {
	key := "receivers." + name
	r.Name = name
	p.exactlyOne(key, []string{"http", "nats", "email", "handler"}, r.HTTP != nil, r.NATS != nil, r.Email != nil, r.Handler)
	if r.HTTP != nil {
		r.HTTP = p.http(key+".http", *r.HTTP)
	}
	if r.NATS != nil {
		r.NATS = p.nats(key+".nats", *r.NATS)
	}
	if r.Email != nil {
		r.Email = p.email(key+".email", *r.Email)
	}
	r.Map = p.expr(key+".map", r.Map, seesFailure)
	r.Outcome = p.expr(key+".outcome", r.Outcome, seesResponse)
	if r.Outcome != nil && (r.Handler || r.Email != nil || r.NATS != nil && r.NATS.Publish != nil) {
		p.add(key+".outcome", "judges a response, which only http and nats.request give; remove it")
	}
	if r.Map != nil && r.Email != nil && r.Email.Body != nil {
		p.add(key+".map", "contradicts email.body, since both build the text of the mail; keep one of them")
	}
	r.Timeout = p.duration(key+".timeout", r.Timeout, 20*time.Second)
	p.acknowledgment(key, &r)
	p.rate(key+".rate", r.Rate)
	if b := r.Breaker; b != nil {
		r.Breaker = &Breaker{
			After: p.count(key+".breaker.after", b.After, 20, 1e6),
			Probe: p.duration(key+".breaker.probe", b.Probe, 30*time.Second),
		}
	}
	return &r
}

// exactlyOne checks keys that exclude each other, and of which one is required.
func (p *preparation) exactlyOne(key string, choices []string, present ...bool) {
	first, unread := "", false
	for i, choice := range choices {
		unread = unread || p.unread[key+"."+choice]
		switch {
		case !present[i]:
		case first == "":
			first = choice
		default:
			p.add(key+"."+choice, "contradicts %s; keep one of them, and make the other a receiver of its own", first)
		}
	}
	if first == "" && !unread {
		p.add(key, "does not say where to send; add %s", orList(choices))
	}
}

func (p *preparation) acknowledgment(key string, r *Receiver) {
	r.Ack = word(p, key+".ack", r.Ack, AckTransport, AckNone, AckApplication)
	if r.Ack == AckNone && (r.NATS == nil || r.NATS.Request != nil) {
		p.add(key+".ack", "none is for nats.publish only; use transport or application")
	}
	if r.Ack == AckApplication {
		r.AckTimeout = p.duration(key+".ack_timeout", r.AckTimeout, time.Hour)
		if r.Email != nil && r.Correlate == nil {
			p.add(key+".ack", "a mailbox cannot acknowledge; use transport, or add correlate")
		}
	} else if !p.unread[key+".ack"] && (r.Ack == AckNone || r.Ack == AckTransport) {
		const advice = "applies with ack: application only; add that, or remove this key"
		if r.AckTimeout != 0 {
			p.add(key+".ack_timeout", advice)
		}
		if r.Correlate != nil {
			p.add(key+".correlate", advice)
		}
	}
	if r.Correlate != nil {
		r.Correlate = p.correlate(key+".correlate", *r.Correlate)
	}
}

func (p *preparation) correlate(key string, c Correlate) *Correlate {
	c.Subjects = p.subjects(key+".subjects", c.Subjects)
	p.checkCapture(key+".subjects", c.Subjects)
	p.require(key+".sent", c.Sent != nil, "give the value that identifies the sent message, such as '.body.id'")
	p.require(key+".reply", c.Reply != nil, "give the value of the reply that equals sent, such as '.body.orderId'")
	c.Sent = p.expr(key+".sent", c.Sent, seesMessage)
	c.Reply = p.expr(key+".reply", c.Reply, seesMessage)
	c.Status = p.expr(key+".status", c.Status, seesMessage)
	return &c
}

func (p *preparation) nats(key string, n NATS) *NATS {
	p.exactlyOne(key, []string{"request", "publish"}, n.Request != nil, n.Publish != nil)
	return &NATS{Request: p.target(key+".request", n.Request), Publish: p.target(key+".publish", n.Publish)}
}

// target compiles a subject to send to.
func (p *preparation) target(key string, given *Template) *Template {
	t := p.template(key, given, seesFailure)
	if t == nil {
		return nil
	}
	outline := t.outline()
	if err := checkPattern(outline); err != nil {
		p.add(key, "%v", err)
	} else if strings.ContainsAny(outline, "*>") {
		p.add(key, "%q has a wildcard; name one subject, with {{ }} for the parts that vary", t)
	} else if owner := reservedFor(outline, p.namespace); owner != "" {
		p.add(key, "%q belongs to %s; send to a subject of your own", t, owner)
	}
	return t
}

func (p *preparation) email(key string, e Email) *Email {
	p.require(key+".to", len(e.To) > 0, "list the addresses, such as [ops@example.com]")
	for i, address := range e.To {
		if _, err := mail.ParseAddress(address); err != nil {
			p.add(itemKey(key+".to", i), `%q is not one mail address; write ops@example.com or "Ops <ops@example.com>", and several as a list`, address)
		}
	}
	return &Email{
		To:      slices.Clone(e.To),
		Subject: p.line(key+".subject", e.Subject),
		Body:    p.template(key+".body", e.Body, seesFailure),
	}
}

// line compiles the value of a header. It drops the line break that a YAML block
// or a secret's file leaves at the end.
func (p *preparation) line(key string, given *Template) *Template {
	t := p.template(key, given, seesFailure)
	if t == nil {
		return nil
	}
	last := len(t.texts) - 1
	t.texts[last] = strings.TrimRight(t.texts[last], " \t\r\n")
	if text := strings.ReplaceAll(t.Outline(""), "\t", " "); oneLine(text) != validUTF8(text) {
		p.add(key, "has a line break or a control character; keep it on one line")
	}
	if len(t.outline()) > headerPlace.limit {
		p.add(key, "is longer than %d bytes; shorten it", headerPlace.limit)
	}
	return t
}
