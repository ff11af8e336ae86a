package state

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/receivers/redact"
)

// AckStatus is what a receiver reports in an application acknowledgment.
type AckStatus string

// The statuses of an acknowledgment.
const (
	Positive  AckStatus = "positive"
	Transient AckStatus = "transient"
	Permanent AckStatus = "permanent"
)

// Wait is a message's wait for an application acknowledgment. It is written
// before the send, so that an acknowledgment can overtake the response.
type Wait struct {
	// Round is 0 for the first delivery and counts redrives, so that a stale
	// acknowledgment cannot fail a later round.
	Round   int           `json:"round"`
	Began   time.Time     `json:"began"`
	Timeout time.Duration `json:"timeout"`
	// Match is the hash of the correlation value, if there is one.
	Match string `json:"match,omitempty"`

	// Sent is the attempt that the receiver took; nil until then.
	Sent           *store.Attempt `json:"sent,omitempty"`
	Subject        string         `json:"subject,omitempty"`
	ConversationID string         `json:"conversation_id,omitempty"`
	Deadline       time.Time      `json:"deadline,omitzero"`
	// Wake is the reply subject on which a NAK brings the message back.
	Wake string `json:"wake,omitempty"`

	// Prints stands for the secrets of its exchanges, which an acknowledgment may echo.
	Prints []redact.Print `json:"prints,omitempty"`
	// Status and Detail are from the latest acknowledgment.
	Status AckStatus `json:"status,omitempty"`
	Detail string    `json:"detail,omitempty"`
	// Reports are transient acknowledgments whose events the holder is to publish,
	// and Reported is the time of the latest that was ever added.
	Reports  []Report  `json:"reports,omitempty"`
	Reported time.Time `json:"reported,omitzero"`
}

// Report is a transient acknowledgment.
type Report struct {
	At     time.Time `json:"at"`
	Detail string    `json:"detail,omitempty"`
}

// Answered reports whether an acknowledgment has decided the wait.
func (w *Wait) Answered() bool { return w.Status == Positive || w.Status == Permanent }

// Conceal clears the details of an exchange's secrets, and keeps their prints for later ones.
func (w *Wait) Conceal(prints []redact.Print) {
	w.Prints = redact.Merge(prints, w.Prints)
	secrets := redact.FromPrints(w.Prints)
	w.Detail = secrets.Text(w.Detail)
	for i := range w.Reports {
		w.Reports[i].Detail = secrets.Text(w.Reports[i].Detail)
	}
}

// SaveWait saves a wait. If it exceeds the server's max_payload, it does without
// the exchange and with less of the details.
func SaveWait(ctx context.Context, r *Record[Wait]) error {
	err := r.Save(ctx)
	if !errors.Is(err, nats.ErrMaxPayload) {
		return err
	}
	const brief = 100
	w := &r.Value
	if w.Sent != nil {
		w.Sent = &store.Attempt{Attempt: w.Sent.Attempt, At: w.Sent.At, DurationMS: w.Sent.DurationMS, StatusCode: w.Sent.StatusCode}
	}
	w.Prints = w.Prints[:min(len(w.Prints), 8)]
	w.Subject, w.ConversationID, w.Detail = Clip(w.Subject, brief), Clip(w.ConversationID, brief), Clip(w.Detail, brief)
	for i := range w.Reports {
		w.Reports[i].Detail = Clip(w.Reports[i].Detail, brief)
	}
	return r.Save(ctx)
}

// WaitKey is the record key of a Wait. The parts may be wildcards, so Count
// gives the number of messages that await an acknowledgment.
func WaitKey(k store.Key) string { return "wait." + k.String() }
