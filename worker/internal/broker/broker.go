// Package broker makes the few JetStream calls that the engine needs for single
// messages. Every read goes to the stream's leader, because a follower may
// still show what was replaced or deleted.
package broker

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/store/jsapi"
)

// Timeout bounds one call.
const Timeout = 4 * time.Second

// Client is a connection and the JetStream domain behind it.
type Client struct {
	NC  *nats.Conn
	JS  jetstream.JetStream
	api jsapi.API
}

// New returns a client for a domain, which may be empty. It makes no call.
func New(nc *nats.Conn, domain string) (*Client, error) {
	c := &Client{NC: nc, api: jsapi.API{NC: nc, Prefix: jsapi.Prefix(domain), Timeout: Timeout}}
	var err error
	c.JS, err = jetstream.NewWithAPIPrefix(nc, c.api.Prefix, jetstream.WithPublishAsyncTimeout(Timeout))
	return c, err
}

// PullSubject is where a consumer takes pull requests.
func (c *Client) PullSubject(stream, consumer string) string {
	return c.api.Prefix + "CONSUMER.MSG.NEXT." + stream + "." + consumer
}

// Stored is a message in a stream.
type Stored = jsapi.Stored

// Last returns the newest message on a subject, or ErrNotFound.
func (c *Client) Last(ctx context.Context, stream, subject string) (*Stored, error) {
	r, err := c.api.Ask(ctx, "STREAM.MSG.GET."+stream, jsapi.Request{Last: subject})
	return r.Message, classify(err)
}

// Next returns the first message at or after a sequence that matches a filter,
// or ErrNotFound.
func (c *Client) Next(ctx context.Context, stream, filter string, from uint64) (*Stored, error) {
	r, err := c.api.Ask(ctx, "STREAM.MSG.GET."+stream, jsapi.Request{Seq: from, Next: filter})
	return r.Message, classify(err)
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
	_, err := c.api.Ask(ctx, "STREAM.MSG.DELETE."+stream, jsapi.Request{Seq: seq, NoErase: true})
	return classify(err)
}

// Publish stores a message and returns its sequence. One whose jsapi.Replace
// header does not hold gives ErrConflict.
func (c *Client) Publish(ctx context.Context, m *nats.Msg) (uint64, error) {
	var backoff Backoff
	for tries := 1; ; tries++ {
		r, err := c.api.Call(ctx, m)
		if !inFlight(err) || tries == 5 || !backoff.Wait(ctx) {
			return r.Seq, classify(err)
		}
	}
}

// Reach returns once a stream's leader has stored a sequence. A follower can store
// a message first, and a consumer there deliver it, so that a read would miss it.
func (c *Client) Reach(ctx context.Context, stream string, seq uint64) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	for backoff := (Backoff{}); ; backoff.Wait(ctx) {
		if s, err := c.JS.Stream(ctx, stream); err != nil || s.CachedInfo().State.LastSeq >= seq {
			return err
		}
	}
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
