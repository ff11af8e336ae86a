package receivers

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	netmail "net/mail"
	"net/textproto"
	"strings"

	"github.com/wneessen/go-mail"

	"github.com/redrive-nats/redrive/flows"
)

type mailer struct {
	spec
	server   *mailServer
	from     *netmail.Address
	author   author
	stopping <-chan struct{}
}

func newMailer(s spec, d Deps) (_ *mailer, err error) {
	m := &mailer{spec: s, author: author{namespace: d.Namespace, publicURL: d.PublicURL}, stopping: d.Stopping}
	if m.server, err = parseMailServer(d.SMTP.URL.Reveal()); err != nil {
		return nil, err
	}
	if m.from, err = parseSender(d.SMTP.From); err != nil {
		return nil, err
	}
	m.secrets = m.secrets.With(m.server.secrets()...)
	if _, err := m.envelope(); err != nil {
		return nil, err
	}
	return m, nil
}

func parseSender(text string) (*netmail.Address, error) {
	from, err := netmail.ParseAddress(text)
	if err != nil {
		return nil, fmt.Errorf("REDRIVE_SMTP_FROM is %q, and must be an address such as redrive@example.com", text)
	}
	return from, nil
}

func (m *mailer) Close() {}

func (m *mailer) Send(ctx context.Context, r *Request) Result {
	l, err := m.author.write(&m.spec, r)
	if err != nil {
		return m.result(r, badExpression(err), transcript{})
	}
	msg, err := m.message(r, l)
	if err == nil {
		err = m.server.send(ctx, m.stopping, m.Timeout, msg)
	}
	if errors.Is(err, errStopping) {
		return Result{Outcome: flows.Transient, Unsent: true}
	}
	f, code := m.judge(ctx, r, err)
	return m.result(r, f, transcript{status: code, request: l.fields.header()})
}

func (m *mailer) judge(ctx context.Context, r *Request, err error) (finding, int) {
	code := replyCode(err)
	switch {
	case err == nil:
		return m.success(r, false), 0
	case code/100 == 5:
		return permanent(codedReason("smtp", code), err), code
	case code/100 == 4:
		return transient(codedReason("smtp", code), err), code
	default:
		return m.unanswered(ctx, fmt.Errorf("mail server %s: %w", m.server.host, err)), 0
	}
}

func replyCode(err error) int {
	if refused, ok := errors.AsType[*mail.SendError](err); ok {
		return refused.ErrorCode()
	}
	if refused, ok := errors.AsType[*textproto.Error](err); ok {
		return refused.Code
	}
	return 0
}

func (m *mailer) envelope() (*mail.Msg, error) {
	msg := mail.NewMsg(mail.WithNoDefaultUserAgent())
	msg.FromMailAddress(m.from)
	if err := msg.To(m.Email.To...); err != nil {
		return nil, fmt.Errorf("email.to: %w", err)
	}
	return msg, nil
}

func (m *mailer) message(r *Request, l letter) (*mail.Msg, error) {
	msg, err := m.envelope()
	if err != nil {
		return nil, err
	}
	domain := m.from.Address[strings.LastIndex(m.from.Address, "@")+1:]
	msg.SetMessageIDWithValue(m.sendID(r) + "@" + domain)
	for _, field := range l.fields {
		msg.SetGenHeader(mail.Header(field.Name), literal(field.Value))
	}
	msg.SetBodyString(mail.TypeTextPlain, l.text)
	if l.attachment != nil {
		err = msg.AttachReader(r.ID+".bin", bytes.NewReader(l.attachment))
	}
	return msg, err
}

// literal encodes a value that looks encoded already, which a mail program would
// otherwise show as some other text. go-mail encodes only what is not ASCII.
func literal(value string) string {
	if !strings.Contains(value, "=?") {
		return value
	}
	var words []string
	for value != "" {
		part := shorten(value, 45) // an encoded word has at most 75 characters
		words = append(words, "=?UTF-8?b?"+base64.StdEncoding.EncodeToString([]byte(part))+"?=")
		value = value[len(part):]
	}
	return strings.Join(words, " ")
}
