package testbed

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Entry is a data store entry as any NATS client reads it. It is decoded apart
// from package store, so that tests pin the published format.
type Entry struct {
	V              int                 `json:"v"`
	Status         string              `json:"status"`
	Attempts       int                 `json:"attempts"`
	Error          string              `json:"error"`
	Reason         string              `json:"reason"`
	Flow           string              `json:"flow"`
	Receiver       string              `json:"receiver"`
	ID             string              `json:"id"`
	Subject        string              `json:"subject"`
	CustomStatus   string              `json:"custom_status"`
	ConversationID string              `json:"conversation_id"`
	OrderKey       string              `json:"order_key"`
	PublishedAt    time.Time           `json:"published_at"`
	StoredAt       time.Time           `json:"stored_at"`
	Redrives       int                 `json:"redrives"`
	Headers        map[string][]string `json:"headers"`
	Payload        string              `json:"payload"`
	PayloadBase64  []byte              `json:"payload_base64"`
	PayloadObject  string              `json:"payload_object"`
	EntryObject    string              `json:"entry_object"`
	History        []Attempt           `json:"history"`

	// Key, Revision and Raw are those of the KV value.
	Key      string `json:"-"`
	Revision uint64 `json:"-"`
	Raw      string `json:"-"`
}

// Attempt is one item of an entry's history.
type Attempt struct {
	Attempt         int         `json:"attempt"`
	At              time.Time   `json:"at"`
	DurationMS      int64       `json:"duration_ms"`
	Error           string      `json:"error"`
	StatusCode      int         `json:"status_code"`
	RequestHeaders  http.Header `json:"request_headers"`
	ResponseHeaders http.Header `json:"response_headers"`
	ResponseBody    string      `json:"response_body"`
}

// Entries returns what the data store holds, least recently written first. A
// value that is not an entry has only Key, Revision and Raw.
func (b *Bed) Entries() []Entry {
	b.t.Helper()
	prefix := "$KV." + b.Bucket + "."
	var entries []Entry
	seen := map[string]int{}
	for _, m := range b.Messages("KV_"+b.Bucket, prefix+">") {
		// A value that is rewritten during the reading comes by twice.
		if i, again := seen[m.Subject]; again {
			entries[i].Key = ""
		}
		if len(m.Data) == 0 {
			continue // a delete marker
		}
		var entry Entry
		if json.Unmarshal(m.Data, &entry) != nil {
			entry = Entry{}
		}
		if entry.EntryObject != "" {
			Must(b.t, json.Unmarshal([]byte(b.object(entry.EntryObject)), &entry))
		}
		entry.Key, entry.Revision, entry.Raw = strings.TrimPrefix(m.Subject, prefix), m.Sequence, string(m.Data)
		seen[m.Subject] = len(entries)
		entries = append(entries, entry)
	}
	return slices.DeleteFunc(entries, func(e Entry) bool { return e.Key == "" })
}

// AwaitEntries returns the entries once there are exactly n, which may be 0.
func (b *Bed) AwaitEntries(n int) (entries []Entry) {
	b.t.Helper()
	Eventually(b.t, func() error {
		if entries = b.Entries(); len(entries) != n {
			return fmt.Errorf("%d entries in %s, want %d", len(entries), b.Bucket, n)
		}
		return nil
	})
	return entries
}

// Payload returns an entry's payload, wherever it is kept.
func (b *Bed) Payload(e Entry) string {
	b.t.Helper()
	if e.PayloadObject == "" {
		return e.Payload + string(e.PayloadBase64)
	}
	return b.object(e.PayloadObject)
}

func (b *Bed) object(name string) string {
	b.t.Helper()
	objects, err := b.JS.ObjectStore(b.Context(), b.Namespace+"_payloads")
	Must(b.t, err)
	text, err := objects.GetString(b.Context(), name)
	Must(b.t, err)
	return text
}

// KV opens the data store's bucket.
func (b *Bed) KV() jetstream.KeyValue {
	b.t.Helper()
	kv, err := b.JS.KeyValue(b.Context(), b.Bucket)
	Must(b.t, err)
	return kv
}
