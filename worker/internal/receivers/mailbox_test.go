package receivers

import (
	"crypto/tls"
	"io"
	"log"
	"mime/quotedprintable"
	"net"
	"net/http"
	"net/mail"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/redrive-nats/redrive/flows"
)

const toOps = "email: {to: [ops@example.com]}"

func mailDeps(url string) Deps {
	return Deps{SMTP: SMTP{URL: flows.Secret(url), From: "Redrive <redrive@example.com>"}}
}

// mailbox is an SMTP server. With tls it offers STARTTLS, or with implicit speaks
// TLS at once, and then takes a password only over TLS.
type mailbox struct {
	take     func(arrival) error
	tls      *tls.Config
	implicit bool
	password string
}

func (m *mailbox) collect() chan arrival {
	arrivals := make(chan arrival, 100)
	m.take = func(a arrival) error { arrivals <- a; return nil }
	return arrivals
}

func (m *mailbox) listen(t *testing.T) (address string) {
	s := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &mailSession{box: m}, nil }))
	s.TLSConfig, s.AllowInsecureAuth, s.MaxLineLength, s.ErrorLog = m.tls, m.tls == nil, 1000, log.New(io.Discard, "", 0)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	if m.implicit {
		listener = tls.NewListener(listener, m.tls)
	}
	go func() { _ = s.Serve(listener) }()
	t.Cleanup(func() { _ = s.Close(); _ = listener.Close() })
	return listener.Addr().String()
}

type mailSession struct {
	box      *mailbox
	signedIn bool
	to       []string
}

func (s *mailSession) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *mailSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.signedIn = user == "sender" && password == s.box.password; !s.signedIn {
			return &smtp.SMTPError{Code: 535, Message: password + " is wrong"}
		}
		return nil
	}), nil
}

func (s *mailSession) Mail(string, *smtp.MailOptions) error {
	if s.box.password != "" && !s.signedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	if strings.HasPrefix(to, "nobody@") {
		return &smtp.SMTPError{Code: 550, Message: "no such user"}
	}
	s.to = append(s.to, to)
	return nil
}

func (s *mailSession) Data(r io.Reader) error {
	msg, err := mail.ReadMessage(r)
	if err != nil {
		return err
	}
	if msg.Header.Get("Content-Transfer-Encoding") == "quoted-printable" {
		msg.Body = quotedprintable.NewReader(msg.Body)
	}
	body, err := io.ReadAll(msg.Body)
	if err != nil {
		return err
	}
	return s.box.take(arrival{strings.Join(s.to, " "), http.Header(msg.Header), strings.ReplaceAll(string(body), "\r\n", "\n")})
}

func (s *mailSession) Reset()        {}
func (s *mailSession) Logout() error { return nil }
