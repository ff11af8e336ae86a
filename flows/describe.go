package flows

import (
	"cmp"
	"fmt"
	"strings"
)

// Description is a flow's configuration for people to read. It holds no secret,
// and survives a round trip through JSON.
type Description struct {
	Name      string                `json:"name"`
	Subjects  []string              `json:"subjects"`
	Receivers []ReceiverDescription `json:"receivers"`
	Timetable []Step                `json:"timetable"`
	// Settings are the flow's other keys that have a value, defaults included.
	Settings []Setting `json:"settings"`
}

// ReceiverDescription is one of the receivers in a flow's To.
type ReceiverDescription struct {
	Name     string    `json:"name"`
	Kind     string    `json:"kind"`
	Target   string    `json:"target"`
	Settings []Setting `json:"settings"`
}

// Setting is a key of the flow file, such as retry.delay, and its value.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Describe gives the description of a flow of the prepared configuration c.
func (f *Flow) Describe(c *Config) Description {
	d := Description{Name: f.Name, Subjects: f.Subjects, Timetable: f.Retry.Timetable(), Settings: settingsOf(f, "subjects", "to")}
	for _, name := range f.To {
		r := c.Receivers[name]
		d.Receivers = append(d.Receivers, ReceiverDescription{name, r.kind(), r.Target(), settingsOf(r, "handler", "nats", "http.url", "http.method", "email.to")})
	}
	return d
}

// kind is http, nats.request, nats.publish, email or handler.
func (r *Receiver) kind() string {
	switch {
	case r.HTTP != nil:
		return "http"
	case r.NATS != nil && r.NATS.Request != nil:
		return "nats.request"
	case r.NATS != nil:
		return "nats.publish"
	case r.Email != nil:
		return "email"
	}
	return "handler"
}

// Target says where a prepared receiver sends, without secrets.
func (r *Receiver) Target() string {
	switch {
	case r.HTTP != nil:
		return r.HTTP.Method + " " + r.HTTP.shownURL()
	case r.NATS != nil:
		return r.NATS.subject().shown()
	case r.Email != nil:
		return strings.Join(r.Email.To, ", ")
	}
	return "Go handler " + r.Name
}

// shownURL names the variables of a flow file in place of their values.
func (h *HTTP) shownURL() string {
	if len(h.environment) == 0 {
		return withoutCredentials(h.URL.shown())
	}
	written, _ := splitTemplate(pieces{{text: h.URL.String()}})
	return withoutCredentials(cmp.Or(written, &Template{texts: []string{redacted}}).shown())
}

// shown hides the question marks of expressions, which do not begin a query.
func (t *Template) shown() string {
	text := t.texts[0]
	for i, e := range t.exprs {
		text += fmt.Sprintf("{{ %s }}%s", strings.ReplaceAll(e.String(), "?", ""), t.texts[i+1])
	}
	return text
}

func withoutCredentials(address string) string {
	address, _, hasQuery := strings.Cut(address, "?")
	scheme, rest, hasScheme := strings.Cut(address, "://")
	host, _, _ := strings.Cut(rest, "/")
	if at := strings.LastIndex(host, "@"); hasScheme && at >= 0 {
		address = scheme + "://" + redacted + rest[at:]
	}
	if hasQuery {
		address += "?" + redacted
	}
	return address
}
