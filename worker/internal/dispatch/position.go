package dispatch

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/store/jsapi"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/queue"
)

// position says which of a source's messages are copied. It is the last message
// of each batch, guarded by the sequence of the position before.
type position struct {
	// Consumer ties the sequences to one life of the source stream.
	Consumer string `json:"consumer"`
	// Through is the sequence up to which all is copied.
	Through uint64 `json:"through"`
	// Ahead holds the later sequences that are copied too, as varint steps from Through.
	Ahead []byte `json:"ahead,omitempty"`
	// Windows is the throttle's state.
	Windows []*window `json:"windows,omitempty"`

	subject  string
	revision uint64
	ahead    []uint64
}

// readPosition returns the stored position, with revision zero if there is none.
func readPosition(ctx context.Context, q *queue.Queue, stream string) (*position, error) {
	p := &position{subject: q.Position(stream)}
	m, err := q.Client.Last(ctx, q.Stream, p.subject)
	if errors.Is(err, broker.ErrNotFound) {
		return p, nil
	}
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(m.Data, p); err != nil {
		return nil, fmt.Errorf("the position %s is unreadable: %w", p.subject, err)
	}
	p.revision = m.Seq
	for seq, rest := p.Through, p.Ahead; len(rest) > 0; {
		step, size := binary.Uvarint(rest)
		if size <= 0 {
			return nil, fmt.Errorf("the position %s is %w", p.subject, broker.ErrUnreadable)
		}
		seq, rest = seq+step, rest[size:]
		p.ahead = append(p.ahead, seq)
	}
	return p, nil
}

// loadPosition returns the position for a consumer. Without one, all that the
// consumer has finished counts as copied.
func loadPosition(ctx context.Context, q *queue.Queue, from *pull.Binding) (*position, error) {
	p, err := readPosition(ctx, q, from.Stream)
	if err != nil || p.Consumer == from.Name {
		return p, err
	}
	consumer, err := q.Client.JS.Consumer(ctx, from.Stream, from.Name)
	if err != nil {
		return nil, err
	}
	p.Consumer, p.ahead = from.Name, nil
	p.Through = max(consumer.CachedInfo().AckFloor.Stream, max(from.Config.OptStartSeq, 1)-1)
	return p, nil
}

func (p *position) isAhead(seq uint64) bool {
	_, found := slices.BinarySearch(p.ahead, seq)
	return found
}

// advance takes in the copied items of a round, which is gapless and in stream order.
func (p *position) advance(items []*item) {
	prefix := true
	for _, it := range items {
		if prefix = prefix && it.copied; prefix {
			p.Through = max(p.Through, it.seq)
		} else if it.copied {
			p.ahead = append(p.ahead, it.seq)
		}
	}
	slices.Sort(p.ahead)
	p.ahead = slices.DeleteFunc(slices.Compact(p.ahead), func(seq uint64) bool { return seq <= p.Through })
}

// commit stores a batch and the position, or neither.
func (p *position) commit(ctx context.Context, batch *queue.Batch) error {
	p.Ahead = p.Ahead[:0]
	last := p.Through
	for _, seq := range p.ahead {
		p.Ahead, last = binary.AppendUvarint(p.Ahead, seq-last), seq
	}
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	revision, err := batch.Commit(ctx, &nats.Msg{Subject: p.subject, Header: jsapi.Replace(p.revision), Data: data})
	if err != nil {
		return err
	}
	p.revision = revision
	return nil
}
