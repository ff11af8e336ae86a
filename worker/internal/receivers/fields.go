package receivers

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/worker/internal/receivers/httpconn"
)

const (
	contentType     = "Content-Type"
	contentEncoding = "Content-Encoding"
	traceParent     = "traceparent"
	traceState      = "tracestate"
	conversationID  = "Redrive-Conversation-Id"
	attemptNumber   = "Redrive-Attempt"
	ownPrefix       = "Redrive-"

	// maxFieldValue bounds a value that Redrive takes from a message without being
	// asked to. Common servers refuse a header line over 8 KiB.
	maxFieldValue = 6 << 10
)

// fields is a header in the order in which it is sent.
type fields []httpconn.Field

func (f *fields) add(name, value string) {
	*f = append(*f, httpconn.Field{Name: name, Value: value})
}

// addText adds a value that comes from a message, unless it is empty.
func (f *fields) addText(name, value string) {
	if value != "" {
		f.add(name, bounded(escapeControls(value), maxFieldValue))
	}
}

// set replaces a header; an empty value only removes it.
func (f *fields) set(name, value string) {
	*f = slices.DeleteFunc(*f, func(field httpconn.Field) bool { return strings.EqualFold(field.Name, name) })
	if value != "" {
		f.add(name, value)
	}
}

func (f fields) get(name string) string {
	for _, field := range f {
		if strings.EqualFold(field.Name, name) {
			return field.Value
		}
	}
	return ""
}

func (f fields) header() map[string][]string {
	header := make(map[string][]string, len(f))
	for _, field := range f {
		header[field.Name] = append(header[field.Name], field.Value)
	}
	return header
}

// addOwn adds the headers that every attempt carries.
func (f *fields) addOwn(r *Request) {
	id, attempt := r.own()
	f.add("Redrive-Id", id)
	f.add(attemptNumber, strconv.Itoa(attempt))
	f.add("Redrive-Flow", r.Flow)
	f.addText("Redrive-Subject", r.Subject)
	f.addText("Redrive-Message-Id", r.HeaderValue(nats.MsgIdHdr))
	f.addText(conversationID, r.ConversationID)
	f.addText("Redrive-Order-Key", r.OrderKey)
	f.addText("Redrive-Ack-Subject", r.AckSubject)
	f.addText("Redrive-Ack-Url", r.AckURL)
}

func (f *fields) addTrace(r *Request) {
	if r.Trace != "" {
		f.addText(traceParent, r.Trace)
	} else {
		f.addText(traceParent, r.HeaderValue(traceParent))
	}
	f.addText(traceState, r.HeaderValue(traceState))
}

func isControl(c byte) bool { return (c < ' ' && c != '\t') || c == 0x7f }

// escapeControls writes control bytes as %XX, so that values that differ still do.
func escapeControls(value string) string {
	clean := 0
	for clean < len(value) && !isControl(value[clean]) {
		clean++
	}
	if clean == len(value) {
		return value
	}
	escaped := []byte(value[:clean])
	for _, c := range []byte(value[clean:]) {
		if isControl(c) {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}

// bounded cuts a long value and ends it in a fingerprint of the whole.
func bounded(value string, limit int) string {
	if len(value) <= limit {
		return value
	}
	suffix := "~" + fingerprint([]byte(value))
	return shorten(value, limit-len(suffix)) + suffix
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

func isAnyOf(name string, names ...string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}
