// Package broker makes the few JetStream calls that the engine needs for single
// messages. Every read goes to the stream's leader, because a follower may
// still show what was replaced or deleted.
package broker

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/goccy/go-json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Timeout bounds one call.
const Timeout = 4 * time.Second

var (
	// ErrNotFound means that the stream has no such message.
	ErrNotFound = errors.New("no such message")
	// ErrUnreadable means that a stored message is in no format that this version knows.
	ErrUnreadable = errors.New("not in a format that this version knows")
	// ErrConflict means that a guarded write lost to another.
	ErrConflict = errors.New("changed by another writer")
)

// Error codes of the server that nats.go does not name.
const (
	codeUnavailable      jetstream.ErrorCode = 10008
	codeSequenceNotFound jetstream.ErrorCode = 10043
	codeDeleteFailed     jetstream.ErrorCode = 10057
	codeStoreFailed      jetstream.ErrorCode = 10077
	codeIDInFlight       jetstream.ErrorCode = 10158
	codeWriteInFlight    jetstream.ErrorCode = 10164
)

// Client is a connection and the JetStream domain behind it.
type Client struct {
	NC  *nats.Conn
	JS  jetstream.JetStream
	api string
}

// New returns a client for a domain, which may be empty. It makes no call.
func New(nc *nats.Conn, domain string) (*Client, error) {
	c := &Client{NC: nc, api: APIPrefix(domain)}
	var err error
	c.JS, err = jetstream.NewWithAPIPrefix(nc, c.api, jetstream.WithPublishAsyncTimeout(Timeout))
	return c, err
}

// APIPrefix is the start of a domain's JetStream API subjects.
func APIPrefix(domain string) string {
	if domain == "" {
		return jetstream.DefaultAPIPrefix
	}
	return "$JS." + domain + ".API."
}

// PullSubject is where a consumer takes pull requests.
func (c *Client) PullSubject(stream, consumer string) string {
	return c.api + "CONSUMER.MSG.NEXT." + stream + "." + consumer
}

// Stored is a message in a stream.
type Stored struct {
	Subject string    `json:"subject"`
	Seq     uint64    `json:"seq"`
	Header  []byte    `json:"hdrs"`
	Data    []byte    `json:"data"`
	Time    time.Time `json:"time"`
}

type request struct {
	Seq     uint64 `json:"seq,omitempty"`
	Last    string `json:"last_by_subj,omitempty"`
	Next    string `json:"next_by_subj,omitempty"`
	NoErase bool   `json:"no_erase,omitempty"`
}

type response struct {
	Error   *jetstream.APIError `json:"error"`
	Seq     uint64              `json:"seq"`
	Message *Stored             `json:"message"`
}

// Last returns the newest message on a subject, or ErrNotFound.
func (c *Client) Last(ctx context.Context, stream, subject string) (*Stored, error) {
	r, err := c.ask(ctx, "STREAM.MSG.GET."+stream, request{Last: subject})
	return r.Message, err
}

// Next returns the first message at or after a sequence that matches a filter,
// or ErrNotFound.
func (c *Client) Next(ctx context.Context, stream, filter string, from uint64) (*Stored, error) {
	r, err := c.ask(ctx, "STREAM.MSG.GET."+stream, request{Seq: from, Next: filter})
	return r.Message, err
}

// Each visits the messages that match a filter, oldest first, until visit
// returns false. It costs a round trip per message.
func (c *Client) Each(ctx context.Context, stream, filter string, visit func(*Stored) bool) error {
	return c.EachAfter(ctx, stream, filter, 0, visit)
}

// EachAfter is Each for the messages after a sequence.
func (c *Client) EachAfter(ctx context.Context, stream, filter string, after uint64, visit func(*Stored) bool) error {
	for from := after + 1; ; {
		m, err := c.Next(ctx, stream, filter, from)
		if errors.Is(err, ErrNotFound) {
			return nil
		}
		if err != nil || !visit(m) {
			return err
		}
		from = m.Seq + 1
	}
}

// Delete removes one message, or returns ErrNotFound.
func (c *Client) Delete(ctx context.Context, stream string, seq uint64) error {
	_, err := c.ask(ctx, "STREAM.MSG.DELETE."+stream, request{Seq: seq, NoErase: true})
	return err
}

// Publish stores a message and returns its sequence.
func (c *Client) Publish(ctx context.Context, m *nats.Msg) (uint64, error) {
	var backoff Backoff
	for tries := 1; ; tries++ {
		r, err := c.call(ctx, m)
		if !inFlight(err) || tries == 5 || !backoff.Wait(ctx) {
			return r.Seq, err
		}
	}
}

// Expect returns a header under which a publish succeeds only if the subject's
// newest message has this sequence, with zero for none. Otherwise it gives ErrConflict.
func Expect(seq uint64) nats.Header {
	return nats.Header{jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(seq, 10)}}
}

// Replace is Expect for a message that also removes those before it on its subject.
//
// It does so by rollup. What a stream's per-subject limit removes leaves no
// tombstone on disk, and comes back after a server's crash if its successor is gone.
func Replace(seq uint64) nats.Header {
	h := Expect(seq)
	if seq != 0 {
		h[jetstream.MsgRollup] = []string{jetstream.MsgRollupSubject}
	}
	return h
}

// Subjects counts a stream's messages by subject, within a filter.
func (c *Client) Subjects(ctx context.Context, stream, filter string) (map[string]uint64, error) {
	s, err := c.JS.Stream(ctx, stream)
	if err != nil {
		return nil, err
	}
	info, err := s.Info(ctx, jetstream.WithSubjectFilter(filter))
	if err != nil {
		return nil, err
	}
	return info.State.Subjects, nil
}

func (c *Client) ask(ctx context.Context, operation string, r request) (response, error) {
	data, err := json.Marshal(r)
	if err != nil {
		return response{}, err
	}
	return c.call(ctx, &nats.Msg{Subject: c.api + operation, Data: data})
}

func (c *Client) call(ctx context.Context, m *nats.Msg) (response, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	var r response
	reply, err := c.NC.RequestMsgWithContext(ctx, m)
	if err != nil {
		return r, fmt.Errorf("%s: %w", m.Subject, err)
	}
	if err := json.Unmarshal(reply.Data, &r); err != nil {
		return r, fmt.Errorf("%s: the answer is not from JetStream: %w", m.Subject, err)
	}
	if r.Error != nil {
		return r, classify(r.Error)
	}
	return r, nil
}
