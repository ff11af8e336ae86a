package testbed

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Event is an event as its subscribers read it.
type Event struct {
	Type           string    `json:"type"`
	At             time.Time `json:"at"`
	Flow           string    `json:"flow"`
	Receiver       string    `json:"receiver"`
	ID             string    `json:"id"`
	Subject        string    `json:"subject"`
	Attempts       int       `json:"attempts"`
	Error          string    `json:"error"`
	Reason         string    `json:"reason"`
	CustomStatus   string    `json:"custom_status"`
	ConversationID string    `json:"conversation_id"`
	Bucket         string    `json:"bucket"`
	Key            string    `json:"key"`
	Detail         string    `json:"detail"`
	Attempt        Attempt   `json:"attempt"`
	Digest         struct {
		Count   int            `json:"count"`
		Reasons map[string]int `json:"reasons"`
	} `json:"digest"`

	// On is the subject that the event was published on, and Raw its JSON.
	On  string `json:"-"`
	Raw string `json:"-"`
}

// ParseEvent reads an event's JSON.
func ParseEvent(t testing.TB, text string) Event {
	t.Helper()
	event := Event{Raw: text}
	Must(t, json.Unmarshal([]byte(text), &event))
	return event
}

// Events returns the stored events of one type, such as "retry", oldest first.
func (b *Bed) Events(kind string) []Event {
	b.t.Helper()
	var events []Event
	for _, m := range b.Messages(b.eventsOf(kind)) {
		event := ParseEvent(b.t, string(m.Data))
		event.On = m.Subject
		events = append(events, event)
	}
	return events
}

// CountEvents is len(Events(kind)), without reading them.
func (b *Bed) CountEvents(kind string) int {
	b.t.Helper()
	return b.Count(b.eventsOf(kind))
}

// AwaitEvents returns the events of one type once there are at least n.
func (b *Bed) AwaitEvents(kind string, n int) []Event {
	b.t.Helper()
	b.AwaitEventCount(kind, n)
	return b.Events(kind)
}

// AwaitEventCount is AwaitEvents for when there are too many to read. Its
// patience starts afresh with every hundred.
func (b *Bed) AwaitEventCount(kind string, n int) {
	b.t.Helper()
	for got := 0; got < n; {
		before := got
		Eventually(b.t, func() error {
			if got = b.CountEvents(kind); got < min(before+100, n) {
				return fmt.Errorf("%d %s events, want %d", got, kind, n)
			}
			return nil
		})
		if got < n {
			Linger(time.Second) // Counting many is dear.
		}
	}
}

func (b *Bed) eventsOf(kind string) (stream, filter string) {
	filter = b.Namespace + "." + kind + ".>"
	if kind == "escalated" {
		return b.Stream("ESCALATIONS"), filter
	}
	return b.Stream("LOG"), filter
}

// Messages reads what a stream holds under filter, without adding a consumer.
// A missing stream holds nothing.
func (b *Bed) Messages(name, filter string) []*jetstream.RawStreamMsg {
	b.t.Helper()
	stream := b.lookUp(name)
	var messages []*jetstream.RawStreamMsg
	for next := uint64(1); stream != nil; {
		m, err := stream.GetMsg(b.Context(), next, jetstream.WithGetMsgSubject(filter))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			break
		}
		Must(b.t, err)
		messages, next = append(messages, m), m.Sequence+1
	}
	return messages
}

// Count is len(Messages(name, filter)), without reading them.
func (b *Bed) Count(name, filter string) (count int) {
	b.t.Helper()
	stream := b.lookUp(name)
	if stream == nil {
		return 0
	}
	info, err := stream.Info(b.Context(), jetstream.WithSubjectFilter(filter))
	Must(b.t, err)
	for _, n := range info.State.Subjects {
		count += int(n)
	}
	return count
}

func (b *Bed) lookUp(name string) jetstream.Stream {
	b.t.Helper()
	stream, err := b.JS.Stream(b.Context(), name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	Must(b.t, err)
	return stream
}
