package receivers

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/flows"
)

type publisher struct {
	spec
	nc *nats.Conn
	js jetstream.JetStream
}

func (p *publisher) Close() {}

func (p *publisher) Send(ctx context.Context, r *Request) Result {
	msg, err := p.natsMessage(r)
	if err != nil {
		return p.result(r, badExpression(err), transcript{})
	}
	f := p.success(r, true)
	if err := p.publish(ctx, msg); err != nil {
		f = p.natsFailure(ctx, fmt.Errorf("publish to %s: %w", msg.Subject, err))
	}
	return p.result(r, f, transcript{request: msg.Header})
}

func (p *publisher) publish(ctx context.Context, msg *nats.Msg) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	if p.Ack == flows.AckNone {
		return publishAndFlush(ctx, p.nc, msg)
	}
	return publishToStream(ctx, p.js, msg)
}

// publishAndFlush also notices a missing permission, which the server reports
// out of band, but before it answers the flush.
func publishAndFlush(ctx context.Context, nc *nats.Conn, msg *nats.Msg) error {
	earlier, reconnects := nc.LastError(), nc.Stats().Reconnects
	if err := nc.PublishMsg(msg); err != nil {
		return err
	}
	if err := nc.FlushWithContext(ctx); err != nil {
		return err
	}
	if nc.Stats().Reconnects != reconnects {
		return nats.ErrDisconnected // the flush vouches only for the new connection
	}
	latest := nc.LastError()
	if !errors.Is(latest, earlier) && errors.Is(latest, nats.ErrPermissionViolation) &&
		strings.Contains(latest.Error(), strconv.Quote(msg.Subject)) {
		return latest
	}
	return nil
}
