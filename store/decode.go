package store

import (
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/goccy/go-json"

	"github.com/redrive-nats/redrive/flows"
)

// summaryJSON is the part of the stored form that tables and most filters need.
// Flow, receiver and id are not read: the key says them.
type summaryJSON struct {
	Version              int          `json:"v"`
	Attempts             int          `json:"attempts"`
	Error                string       `json:"error"`
	Reason               flows.Reason `json:"reason"`
	Subject              string       `json:"subject"`
	CustomStatus         string       `json:"custom_status"`
	ConversationID       string       `json:"conversation_id"`
	OrderKey             string       `json:"order_key"`
	PublishedAt          time.Time    `json:"published_at"`
	StoredAt             time.Time    `json:"stored_at"`
	Redrives             int          `json:"redrives"`
	Retryable            bool         `json:"retryable"`
	Edits                int          `json:"edits"`
	SubjectBase64        []byte       `json:"subject_base64"`
	ConversationIDBase64 []byte       `json:"conversation_id_base64"`
	OrderKeyBase64       []byte       `json:"order_key_base64"`
	FirstRevision        uint64       `json:"first_revision"`
	PayloadObject        string       `json:"payload_object"`
	EditedObject         string       `json:"edited_object"`
	EntryObject          string       `json:"entry_object"`
	Notification         string       `json:"notification"`
	NotificationBase64   []byte       `json:"notification_base64"`
}

type entryJSON struct {
	summaryJSON
	Headers       map[string][]string `json:"headers"`
	HeadersBase64 map[string][][]byte `json:"headers_base64"`
	Payload       *string             `json:"payload"`
	PayloadBase64 []byte              `json:"payload_base64"`
	Edited        *string             `json:"edited"`
	EditedBase64  []byte              `json:"edited_base64"`
	History       []Attempt           `json:"history"`
}

// decode fills e from a stored value, and loads no object.
func (e *Entry) decode(value []byte, detail Detail) error {
	if detail == Summary {
		var j summaryJSON
		if err := json.Unmarshal(value, &j); err != nil {
			return fmt.Errorf("not the JSON of an entry: %w", err)
		}
		return e.takeSummary(&j, true)
	}
	var j entryJSON
	if err := json.Unmarshal(value, &j); err != nil {
		return fmt.Errorf("not the JSON of an entry: %w", err)
	}
	if err := e.takeSummary(&j.summaryJSON, false); err != nil || j.EntryObject != "" {
		return err
	}
	return e.takeContent(&j)
}

func (e *Entry) takeSummary(j *summaryJSON, only bool) error {
	if j.Version != formatVersion {
		return fmt.Errorf(`its format "v" is %d, and this version of Redrive reads %d`, j.Version, formatVersion)
	}
	e.Attempts, e.Error, e.Reason, e.Retryable = j.Attempts, j.Error, j.Reason, j.Retryable
	e.Subject = exactOr(j.SubjectBase64, j.Subject)
	e.ConversationID = exactOr(j.ConversationIDBase64, j.ConversationID)
	e.OrderKey = exactOr(j.OrderKeyBase64, j.OrderKey)
	e.CustomStatus, e.PublishedAt, e.StoredAt = j.CustomStatus, j.PublishedAt, j.StoredAt
	e.Redrives, e.Edits = j.Redrives, j.Edits
	if event := exactOr(j.NotificationBase64, j.Notification); event != "" {
		e.Notification = []byte(event)
	}
	e.stored = footprint{
		objects: objectNames{payload: j.PayloadObject, edited: j.EditedObject, entry: j.EntryObject},
		edits:   j.Edits, origin: j.FirstRevision, summary: only,
	}
	if e.stored.origin == 0 {
		e.stored.origin = e.Revision
	}
	return nil
}

func (e *Entry) takeContent(j *entryJSON) error {
	// Without these checks a redrive would send an empty body in the payload's place.
	if j.Payload == nil && j.PayloadBase64 == nil && j.PayloadObject == "" {
		return errors.New("it has no payload")
	}
	if j.Edits > 0 && j.Edited == nil && j.EditedBase64 == nil && j.EditedObject == "" {
		return errors.New("it has no edited payload")
	}
	e.Payload, e.Edited = textOr(j.Payload, j.PayloadBase64), textOr(j.Edited, j.EditedBase64)
	e.History, e.Headers = j.History, j.Headers
	return e.takeBinaryHeaders(j.HeadersBase64)
}

func (e *Entry) takeBinaryHeaders(h map[string][][]byte) error {
	if e.Headers == nil && len(h) > 0 {
		e.Headers = map[string][]string{}
	}
	for coded, values := range h {
		name, err := base64.StdEncoding.DecodeString(coded)
		if err != nil {
			return fmt.Errorf("a name in headers_base64: %w", err)
		}
		for _, value := range values {
			e.Headers[string(name)] = append(e.Headers[string(name)], string(value))
		}
	}
	return nil
}

func exactOr(exact []byte, text string) string {
	if len(exact) > 0 {
		return string(exact)
	}
	return text
}

func textOr(text *string, binary []byte) []byte {
	if text != nil {
		return []byte(*text)
	}
	return binary
}
