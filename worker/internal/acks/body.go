package acks

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/receivers/redact"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

const (
	// maxBody bounds an acknowledgment.
	maxBody = 64 << 10
	// maxDetail bounds the part of its detail that is kept.
	maxDetail = 4 << 10
)

var errTooLarge = fmt.Errorf("an acknowledgment is limited to %d KiB", maxBody>>10)

// Body is an acknowledgment.
type Body struct {
	Status state.AckStatus `json:"status"`
	Detail string          `json:"detail,omitempty"`
}

func parseBody(data []byte) (Body, error) {
	var b Body
	if len(data) > maxBody {
		return b, errTooLarge
	}
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &b); err != nil {
		return b, fmt.Errorf(`an acknowledgment is JSON such as {"status":"positive","detail":"..."}: %w`, err)
	}
	switch b.Status = state.AckStatus(strings.ToLower(string(b.Status))); b.Status {
	case state.Positive, state.Transient, state.Permanent:
		return b, nil
	}
	return b, fmt.Errorf("unknown status %.40q: use positive, transient or permanent", b.Status)
}

// Send stores an acknowledgment, if it is well formed.
func Send(ctx context.Context, c *broker.Client, subject string, b Body) error {
	data, err := json.Marshal(b)
	if err == nil {
		_, err = parseBody(data)
	}
	if err == nil {
		_, err = c.Publish(ctx, &nats.Msg{Subject: subject, Data: data})
	}
	return err
}

// bearer finds an echoed access token, which another replica may have fetched. It
// takes more than the standard allows: tokens in use hold ! and |.
var bearer = regexp.MustCompile(`(?i)\b(bearer\s+)[^\s"'<>,]{8,}`)

// clean makes a receiver's text fit to store and show.
func (k *Desk) clean(detail string, tokens ...string) string {
	if detail == "" {
		return ""
	}
	detail = bearer.ReplaceAllString(k.Secrets.With(tokens...).Text(detail), "${1}"+redact.Mark)
	return state.Clip(detail, maxDetail)
}
