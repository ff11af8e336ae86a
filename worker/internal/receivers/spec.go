package receivers

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker/internal/receivers/redact"
)

// spec is what every kind of receiver knows: its configuration within one flow.
type spec struct {
	*flows.Receiver
	retry   flows.Retry
	secrets redact.Secrets
}

func newSpec(flow *flows.Flow, r *flows.Receiver, secrets []string) spec {
	return spec{
		Receiver: r, retry: flow.Retry,
		secrets: redact.Secrets{}.With(secrets...),
	}
}

// content is the body of an attempt.
type content struct {
	data []byte
	// mediaType is empty for the payload as published, which its own headers describe.
	mediaType string
}

const jsonType = "application/json"

func (s *spec) content(r *Request) (content, error) {
	switch {
	case s.Map != nil:
		data, mediaType, err := s.Body(&r.Scope)
		return content{data, mediaType}, err
	case r.isNotification():
		return content{r.Notification, jsonType}, nil
	default:
		return content{data: r.Data}, nil
	}
}

func (r *Request) isNotification() bool { return len(r.Notification) > 0 }

var notificationRetry = flows.DefaultRetry()

// Policy is the flow's, except for a notification. A flow may allow one attempt
// only, and a mail server's hiccup should not need a person.
func (r *Request) Policy(flow *flows.Retry) *flows.Retry {
	if r.isNotification() {
		return &notificationRetry
	}
	return flow
}

// own returns the id and attempt number of what is being sent. A notification
// has its own, or a receiver would take it for a repeat of its message.
func (r *Request) own() (id string, attempt int) {
	if r.isNotification() {
		return r.NotificationID, r.NotificationAttempt
	}
	return r.ID, r.Attempt
}

// idempotencyKey is equal for repeats and differs for whatever is news to the
// receiver: an edited payload, or another event about the same message.
func (r *Request) idempotencyKey() string {
	key, _ := r.own()
	if r.Edits > 0 {
		key += "-edit" + strconv.Itoa(r.Edits)
	}
	return key
}

// awaitsAck reports whether this attempt may be deferred.
func (s *spec) awaitsAck(r *Request) bool {
	return s.Ack == flows.AckApplication && !r.isNotification()
}

// sendID names a send to systems that silently drop a repeated id. With
// application acknowledgments a redrive follows a send that did arrive, and must
// arrive again, so there each attempt has an id of its own.
func (s *spec) sendID(r *Request) string {
	id := r.idempotencyKey() + "." + s.Name
	if s.awaitsAck(r) {
		id += "." + strconv.Itoa(r.Attempt)
	}
	return id
}

func fingerprint(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}
