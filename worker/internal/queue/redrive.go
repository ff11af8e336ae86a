package queue

import (
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/layout"
)

// Redrive is a request to send an entry once more.
type Redrive struct {
	Key    store.Key
	Bucket string
	// Redrives is the entry's count when it was selected. The request lapses
	// once the count has moved on, so many requests make one attempt.
	Redrives int
}

// Msg is the ticket to publish to the ticket stream. The stream takes one per
// subject: broker.IsSubjectFull means that the redrive is queued already.
func (r Redrive) Msg(n layout.Names) *nats.Msg {
	return &nats.Msg{
		Subject: n.Tickets(r.Key.Flow, r.Key.Receiver) + r.Key.ID + "." + strconv.Itoa(r.Redrives),
		Data:    []byte(r.Bucket),
	}
}

// AsRedrive reads a ticket, and reports false for anything else.
func AsRedrive(m *nats.Msg) (Redrive, bool) {
	tokens := strings.Split(m.Subject, ".")
	if len(tokens) != 6 {
		return Redrive{}, false
	}
	redrives, err := strconv.Atoi(tokens[5])
	key := store.Key{Flow: tokens[2], Receiver: tokens[3], ID: tokens[4]}
	return Redrive{Key: key, Bucket: string(m.Data), Redrives: redrives}, err == nil && len(m.Data) > 0
}
