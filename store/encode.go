package store

import (
	"encoding/base64"
	"slices"
	"strconv"
	"unicode/utf8"
)

// formatVersion is the "v" of the entries that this package reads and writes.
const formatVersion = 1

// MarshalJSON gives the stored form, with every part inline however large.
func (e *Entry) MarshalJSON() ([]byte, error) { return e.encode(nil, objectNames{}), nil }

// encode appends the stored form. A part that has an object is left out.
func (e *Entry) encode(l line, objects objectNames) line {
	l = slices.Grow(l, 1024)
	l = e.encodeSummary(l)
	l = encodeHeaders(l, e.Headers)
	if objects.payload != "" {
		l = l.text(`,"payload_object":`, objects.payload)
	} else {
		l = l.bytes(`,"payload":`, `,"payload_base64":`, e.Payload)
	}
	if objects.edited != "" {
		l = l.text(`,"edited_object":`, objects.edited)
	} else if e.Edits > 0 {
		l = l.bytes(`,"edited":`, `,"edited_base64":`, e.Edited)
	}
	if len(e.Notification) > 0 {
		l = l.bytes(`,"notification":`, `,"notification_base64":`, e.Notification)
	}
	l = append(l, `,"history":[`...)
	for i := range e.History {
		l = e.History[i].encode(append(l, separator(i)...))
	}
	return append(l, "]}"...)
}

func (e *Entry) encodeSummary(l line) line {
	l = e.encodeLead(l, e.Error)
	l = l.text(`,"flow":`, e.Flow).text(`,"receiver":`, e.Receiver).text(`,"id":`, e.ID)
	l = l.text(`,"subject":`, e.Subject).optional(`,"custom_status":`, e.CustomStatus)
	l = l.optional(`,"conversation_id":`, e.ConversationID).optional(`,"order_key":`, e.OrderKey)
	l = l.time(`,"published_at":`, e.PublishedAt).time(`,"stored_at":`, e.StoredAt)
	l = l.number(`,"redrives":`, int64(e.Redrives))
	l = strconv.AppendBool(append(l, `,"retryable":`...), e.Retryable)
	if e.Edits > 0 {
		l = l.number(`,"edits":`, int64(e.Edits))
	}
	l = exact(l, `,"subject_base64":`, e.Subject)
	l = exact(l, `,"conversation_id_base64":`, e.ConversationID)
	l = exact(l, `,"order_key_base64":`, e.OrderKey)
	return e.encodeOrigin(l)
}

func (e *Entry) encodeLead(l line, errorText string) line {
	l = l.number(`{"v":`, formatVersion).number(`,"status":"escalated","attempts":`, int64(e.Attempts))
	return l.text(`,"error":`, errorText).text(`,"reason":`, string(e.Reason))
}

func (e *Entry) encodeOrigin(l line) line {
	if e.stored.origin == 0 || e.stored.origin > e.Revision {
		return l
	}
	return strconv.AppendUint(append(l, `,"first_revision":`...), e.stored.origin, 10)
}

// encodeStub is what stands in the bucket when the entry itself is an object.
func (e *Entry) encodeStub(l line, object string, errorBytes int) line {
	l = e.encodeLead(l, clip(e.Error, errorBytes))
	return append(l.text(`,"entry_object":`, object), '}')
}

// exact adds the bytes of a text that JSON cannot hold.
func exact(l line, field, s string) line {
	if utf8.ValidString(s) {
		return l
	}
	return l.base64(field, []byte(s))
}

// encodeHeaders moves each header that is not all UTF-8 to headers_base64.
func encodeHeaders(l line, h map[string][]string) line {
	allText := true
	for name, values := range h {
		allText = allText && isText(name, values)
	}
	if allText {
		return l.headers(`,"headers":`, h)
	}
	text, binary := map[string][]string{}, map[string][]string{}
	for name, values := range h {
		if isText(name, values) {
			text[name] = values
			continue
		}
		coded := make([]string, len(values))
		for i, value := range values {
			coded[i] = base64.StdEncoding.EncodeToString([]byte(value))
		}
		binary[base64.StdEncoding.EncodeToString([]byte(name))] = coded
	}
	return l.headers(`,"headers":`, text).headers(`,"headers_base64":`, binary)
}

func isText(name string, values []string) bool {
	return utf8.ValidString(name) && !slices.ContainsFunc(values, func(v string) bool { return !utf8.ValidString(v) })
}

func (a *Attempt) encode(l line) line {
	l = l.number(`{"attempt":`, int64(a.Attempt)).time(`,"at":`, a.At).number(`,"duration_ms":`, a.DurationMS)
	l = l.optional(`,"error":`, a.Error)
	if a.StatusCode != 0 {
		l = l.number(`,"status_code":`, int64(a.StatusCode))
	}
	if len(a.RequestHeaders) > 0 {
		l = l.headers(`,"request_headers":`, a.RequestHeaders)
	}
	if len(a.ResponseHeaders) > 0 {
		l = l.headers(`,"response_headers":`, a.ResponseHeaders)
	}
	return append(l.optional(`,"response_body":`, a.ResponseBody), '}')
}
