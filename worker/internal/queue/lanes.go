package queue

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/worker/internal/broker"
)

// Hash turns any text, such as an order key, into one subject token.
func Hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:18])
}

// Ticket asks a worker to look at a lane. Spare tickets do no harm.
type Ticket struct {
	// Lane is the Hash of the order key.
	Lane string
	// Wake says that the entry which blocked the lane may be gone.
	Wake bool
}

// AsTicket reads a message of a work subject as a ticket, if it is one.
func AsTicket(data []byte) (Ticket, bool) {
	if len(data) < 2 || (data[0] != formatTicket && data[0] != formatWake) {
		return Ticket{}, false
	}
	return Ticket{Lane: string(data[1:]), Wake: data[0] == formatWake}, true
}

func (q *Queue) ticket(receiver string, t Ticket) *nats.Msg {
	format := byte(formatTicket)
	if t.Wake {
		format = formatWake
	}
	return &nats.Msg{Subject: q.Tickets(receiver), Data: append([]byte{format}, t.Lane...)}
}

// Ticket puts a ticket at the end of a receiver's work.
func (q *Queue) Ticket(ctx context.Context, receiver string, t Ticket) error {
	_, err := q.Client.Publish(ctx, q.ticket(receiver, t))
	return err
}

// Wake releases an order key at once after its entry was removed. Without it,
// the lane notices at its next look. An empty key is a no-op.
func (q *Queue) Wake(ctx context.Context, receiver, orderKey string) error {
	if orderKey == "" {
		return nil
	}
	return q.Ticket(ctx, receiver, Ticket{Lane: Hash(orderKey), Wake: true})
}

// Segment is a run of one lane's messages, stored as one stream message so that
// a backlog is read and deleted many at a time.
type Segment struct {
	Seq      uint64
	Messages []Message
}

// Name tells a segment from all others, also those of a recreated stream.
func (s *Segment) Name() string { return strconv.FormatUint(s.Seq, 10) + "." + s.Messages[0].ID }

// Head returns a lane's first segment, or nil if the lane is empty.
func (q *Queue) Head(ctx context.Context, receiver, lane string) (*Segment, error) {
	stored, err := q.Client.Next(ctx, q.Stream, q.Lane(receiver, lane), 1)
	if errors.Is(err, broker.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	s := &Segment{Seq: stored.Seq}
	for rest := stored.Data; len(rest) > 0 || s.Messages == nil; {
		var m Message
		if m, rest, err = Decode(rest); err != nil {
			return nil, err
		}
		s.Messages = append(s.Messages, m)
	}
	return s, nil
}

// Drop deletes a finished segment and the tally that was committed right after it.
func (q *Queue) Drop(ctx context.Context, s *Segment) error {
	seqs := []uint64{s.Seq + 1, s.Seq}
	if len(s.Messages) < 2 {
		seqs = seqs[1:]
	}
	for _, seq := range seqs {
		if err := q.Client.Delete(ctx, q.Stream, seq); err != nil && !errors.Is(err, broker.ErrNotFound) {
			return err
		}
	}
	return nil
}

// CursorKeys matches every CursorKey.
const CursorKeys = "lane.>"

// CursorKey is the record key of a lane's cursor, whose JSON has the fields of Progress.
func (q *Queue) CursorKey(receiver, lane string) string {
	return "lane." + q.Kind + "." + q.Flow + "." + receiver + "." + lane
}

// ParseCursorKey takes a CursorKey apart.
func ParseCursorKey(key string) (kind, flow, receiver, lane string, ok bool) {
	parts := strings.Split(key, ".")
	if len(parts) != 5 {
		return "", "", "", "", false
	}
	return parts[1], parts[2], parts[3], parts[4], true
}

// Progress says how many messages of a lane's first segment are finished.
type Progress struct {
	// Segment is the segment's Name.
	Segment string `json:"segment,omitempty"`
	Done    int    `json:"done,omitempty"`
}

// Unordered counts a receiver's copies that are in no lane.
func (q *Queue) Unordered(ctx context.Context, receiver string) (int, error) {
	counts, err := q.Client.Subjects(ctx, q.Stream, q.Copies(receiver))
	return int(counts[q.Copies(receiver)]), err
}

// Lanes counts a receiver's messages by lane, which may be "*". A segment counts
// whole until it is dropped, so subtract state.Blocked.Done for a blocked lane.
func (q *Queue) Lanes(ctx context.Context, receiver, lane string) (map[string]int, error) {
	segments, err := q.Client.Subjects(ctx, q.Stream, q.Lane(receiver, lane))
	if err != nil {
		return nil, err
	}
	tallies, err := q.Client.Subjects(ctx, q.Stream, q.Tally(receiver, lane, "*"))
	if err != nil {
		return nil, err
	}
	lengths := make(map[string]int, len(segments))
	for subject, n := range segments {
		lengths[subject[strings.LastIndexByte(subject, '.')+1:]] = int(n)
	}
	for subject, n := range tallies {
		tokens := strings.Split(subject, ".")
		extra, _ := strconv.Atoi(tokens[len(tokens)-1])
		lengths[tokens[len(tokens)-2]] += extra * int(n)
	}
	return lengths, nil
}
