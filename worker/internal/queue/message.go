// Package queue is the format and the operations of the streams between a
// flow's source and its receivers: copies, lanes and tickets.
package queue

import (
	"encoding/binary"
	"hash/fnv"
	"math"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/worker/internal/broker"
)

// Message is a published message with what Redrive knows about it.
type Message struct {
	ID        string
	Subject   string
	Published time.Time
	Header    nats.Header
	Data      []byte
	OrderKey  string
	// Edits is above zero if Data is an edit. Only then is Original, the published payload, kept.
	Edits    int
	Original []byte
	// Notification is the event, as JSON, if this is a notification.
	Notification []byte
	// Again marks a message that a worker may have tried before it was copied.
	Again bool
	// Object names where the message is parked, if it is too large to travel.
	Object string
}

// IDs makes the ids of one flow's messages.
type IDs struct {
	suffix string
}

// NewIDs returns the ids of a flow.
func NewIDs(namespace, flow string) IDs {
	h := fnv.New64a()
	h.Write([]byte(namespace + "." + flow))
	return IDs{suffix: "-" + strconv.FormatUint(h.Sum64()>>13, 36)}
}

// Of is the id of the message that a stream stored at a time and sequence. All
// replicas derive the same one, and the time tells a recreated stream's messages apart.
func (ids IDs) Of(published time.Time, seq uint64) string {
	var room [48]byte
	b := strconv.AppendInt(room[:0], published.UnixNano(), 36)
	b = strconv.AppendUint(append(b, '-'), seq, 36)
	return string(append(b, ids.suffix...))
}

// The first byte of what a queue carries. A new format takes a new byte.
const (
	formatMessage = 'm'
	formatEdited  = 'e'
	formatTicket  = 't'
	formatWake    = 'w'
)

// Append adds the message's encoding to b. Headers travel inside it, because
// the server acts on Nats-* headers and nats.go refuses to send some names.
// Encodings can follow each other.
func (m *Message) Append(b []byte) []byte {
	var flags byte
	if m.Again {
		flags = 1
	}
	if m.Edits == 0 {
		b = append(b, formatMessage, flags)
	} else {
		b = appendField(binary.AppendUvarint(append(b, formatEdited, flags), uint64(m.Edits)), m.Original)
	}
	b = binary.AppendUvarint(b, uint64(max(m.Published.UnixNano(), 0)))
	for _, s := range [...]string{m.ID, m.Subject, m.OrderKey, m.Object} {
		b = appendField(b, s)
	}
	b = binary.AppendUvarint(b, uint64(len(m.Header)))
	for name, values := range m.Header {
		b = binary.AppendUvarint(appendField(b, name), uint64(len(values)))
		for _, v := range values {
			b = appendField(b, v)
		}
	}
	return appendField(appendField(b, m.Notification), m.Data)
}

func appendField[T string | []byte](b []byte, field T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(field))), field...)
}

// Decode reads the first message in b and returns the bytes after it. The
// message shares b's memory.
func Decode(b []byte) (Message, []byte, error) {
	if len(b) < 2 || (b[0] != formatMessage && b[0] != formatEdited) {
		return Message{}, nil, broker.ErrUnreadable
	}
	r := reader{rest: b[2:]}
	m := Message{Again: b[1]&1 != 0}
	if b[0] == formatEdited {
		m.Edits, m.Original = max(int(r.number()&math.MaxInt32), 1), r.field()
	}
	m.Published = time.Unix(0, int64(r.number()&math.MaxInt64))
	m.ID, m.Subject, m.OrderKey, m.Object = string(r.field()), string(r.field()), string(r.field()), string(r.field())
	if names := r.count(); names > 0 {
		m.Header = make(nats.Header, names)
		for range names {
			name := string(r.field())
			values := make([]string, r.count())
			for i := range values {
				values[i] = string(r.field())
			}
			m.Header[name] = values
		}
	}
	if event := r.field(); len(event) > 0 {
		m.Notification = event
	}
	m.Data = r.field()
	if r.broken {
		return Message{}, nil, broker.ErrUnreadable
	}
	return m, r.rest, nil
}

// reader gives zero values once its input has run out.
type reader struct {
	rest   []byte
	broken bool
}

func (r *reader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		*r = reader{broken: true}
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// count reads a number of things, each of which takes at least a byte.
func (r *reader) count() int {
	n := r.number()
	if n > uint64(len(r.rest)) {
		*r = reader{broken: true}
		return 0
	}
	return int(n)
}

func (r *reader) field() []byte {
	n := r.count()
	field := r.rest[:n:n]
	r.rest = r.rest[n:]
	return field
}
