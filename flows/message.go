package flows

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/itchyny/gojq"
)

const (
	conversationHeader = "Redrive-Conversation-Id"
	// maxLabel bounds a conversation id and a custom status, which travel in
	// headers, entries and events.
	maxLabel = 1024
)

// ErrNoReceiver means that Pick gave null, or a name that is not in To.
var ErrNoReceiver = errors.New("no receiver")

// Route gives the receivers of a message: To, narrowed by Pick, without
// repeats. An error is ErrNoReceiver or a failed expression. The caller must not
// change the result.
func (f *Flow) Route(s *Scope) ([]string, error) {
	if f.Pick == nil {
		return f.To, nil
	}
	ev := begin(s, false)
	defer ev.end()
	value, err := f.Pick.value(ev)
	if err != nil {
		return nil, err
	}
	picked, isList := value.([]any)
	if !isList {
		picked = []any{value}
	}
	names := make([]string, 0, min(len(picked), len(f.To)))
	for _, p := range picked {
		i := slices.Index(f.To, asText(p))
		if p == nil || i < 0 {
			return nil, fmt.Errorf("%w: pick gave %s; the flow sends to %s", ErrNoReceiver, gojq.Preview(p), strings.Join(f.To, ", "))
		}
		if !slices.Contains(names, f.To[i]) {
			names = append(names, f.To[i])
		}
	}
	return names, nil
}

// Conversation gives a message's conversation id, which is fit for a header, or
// the empty text.
func (f *Flow) Conversation(s *Scope) string {
	if f.ConversationID == nil {
		return label(s.HeaderValue(conversationHeader))
	}
	ev := begin(s, true)
	defer ev.end()
	id, _ := f.ConversationID.text(ev)
	return label(id)
}

// CustomStatus gives the status that a message is stored with, or the empty text.
func (f *Flow) CustomStatus(s *Scope) string {
	if f.Store.CustomStatus == nil {
		return ""
	}
	status, _ := f.Store.CustomStatus.render(s, true, plainPlace)
	return label(status)
}

func label(text string) string { return shorten(strings.TrimSpace(oneLine(text)), maxLabel) }

// Body gives what the receiver is sent. Without Map that is the payload, and
// the content type is empty. In a lenient scope a failing Map gives empty text.
func (r *Receiver) Body(s *Scope) (data []byte, contentType string, err error) {
	if r.Map == nil {
		return s.Data, "", nil
	}
	ev := begin(s, s.Lenient)
	defer ev.end()
	value, err := r.Map.needed(ev)
	if ev.unlessLenient(err) != nil {
		return nil, "", err
	}
	text, isText := value.(string)
	switch {
	case !isText && err == nil:
		return asJSON(value), "application/json", nil
	case !utf8.ValidString(text) && !s.Lenient:
		return nil, "", r.Map.failure(errors.New("gave text that is not UTF-8; use xpath for XML in another encoding, or @base64 for bytes"))
	}
	return []byte(validUTF8(text)), "text/plain; charset=utf-8", nil
}

// Judge asks Outcome about a response. It gives Delivered, Transient or
// Permanent, unless there is no Outcome or that gives null.
func (r *Receiver) Judge(s *Scope, response *Response) (o Outcome, overridden bool, err error) {
	if r.Outcome == nil {
		return Delivered, false, nil
	}
	ev := begin(s, s.Lenient)
	defer ev.end()
	ev.response, ev.reply.data = response, response.Data
	value, err := r.Outcome.value(ev)
	if err != nil || value == nil {
		return Delivered, false, ev.unlessLenient(err)
	}
	i, err := r.Outcome.choice(value, "success", "retry", "escalate")
	return [...]Outcome{Delivered, Transient, Permanent}[i], err == nil, ev.unlessLenient(err)
}

// StatusOf says what a reply acknowledges: positive, transient or permanent.
// Without Status every reply is positive.
func (c *Correlate) StatusOf(reply *Scope) (string, error) {
	statuses := []string{"positive", "transient", "permanent"}
	if c.Status == nil {
		return statuses[0], nil
	}
	ev := begin(reply, false)
	defer ev.end()
	value, err := c.Status.needed(ev)
	if err != nil {
		return "", err
	}
	i, err := c.Status.choice(value, statuses...)
	if err != nil {
		return "", err
	}
	return statuses[i], nil
}
