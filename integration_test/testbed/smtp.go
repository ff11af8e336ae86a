package testbed

import (
	"crypto/tls"
	"io"
	"log"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

// Mail is one accepted mail, decoded.
type Mail struct {
	From          string
	To            []string
	Header        mail.Header
	Subject, Body string
	// TLS says that it came over an encrypted connection.
	TLS bool
}

// SMTP is what a MailServer demands. The zero value demands nothing.
type SMTP struct {
	User, Password string
	// TLS is offered by STARTTLS, or with Implicit from the first byte.
	TLS      *tls.Config
	Implicit bool
}

// MailServer is an SMTP server that records what it accepts. Put a Proxy in
// front of it for one that is silent.
type MailServer struct {
	// Addr is its host and port, and URL the value for REDRIVE_SMTP_URL.
	Addr, URL string

	t       testing.TB
	demands SMTP
	mails   Record[Mail]
	refusal atomic.Pointer[smtp.SMTPError]
}

// MailFrom is the sender that workers under test use.
const MailFrom = "redrive@example.com"

// NewMailServer starts a mail server.
func NewMailServer(t testing.TB, demands SMTP) *MailServer {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	m := &MailServer{Addr: l.Addr().String(), t: t, demands: demands}
	srv := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) {
		return &mailSession{server: m, conn: c}, nil
	}))
	srv.Domain, srv.TLSConfig, srv.AllowInsecureAuth = "localhost", demands.TLS, demands.TLS == nil
	srv.ErrorLog = log.New(io.Discard, "", 0)
	address := url.URL{Scheme: "smtp", Host: m.Addr}
	if demands.Implicit {
		l, address.Scheme = tls.NewListener(l, demands.TLS), "smtps"
	}
	if demands.User != "" {
		address.User = url.UserPassword(demands.User, demands.Password)
	}
	m.URL = address.String()
	go func() { _ = srv.Serve(l) }()
	t.Cleanup(func() {
		_ = srv.Close()
		_ = l.Close() // Serve may not have begun.
	})
	return m
}

// Env is the environment that points a worker at the server.
func (m *MailServer) Env() []string {
	return []string{"REDRIVE_SMTP_URL=" + m.URL, "REDRIVE_SMTP_FROM=" + MailFrom}
}

// Refuse answers every recipient with this code and text, until Accept.
func (m *MailServer) Refuse(code int, text string) {
	m.refusal.Store(&smtp.SMTPError{Code: code, Message: text})
}

// Accept ends Refuse.
func (m *MailServer) Accept() { m.refusal.Store(nil) }

// Mails returns the mails so far, in order of arrival.
func (m *MailServer) Mails() []Mail { return m.mails.All() }

// Await returns all mails once there are at least n.
func (m *MailServer) Await(n int) []Mail {
	m.t.Helper()
	return m.mails.Await(m.t, n)
}

type mailSession struct {
	server   *MailServer
	conn     *smtp.Conn
	signedIn bool
	mail     Mail
}

func (s *mailSession) AuthMechanisms() []string { return []string{sasl.Plain} }
func (s *mailSession) Reset()                   { s.mail = Mail{} }
func (s *mailSession) Logout() error            { return nil }

func (s *mailSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.signedIn = user == s.server.demands.User && password == s.server.demands.Password; !s.signedIn {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *mailSession) Mail(from string, _ *smtp.MailOptions) error {
	if s.server.demands.User != "" && !s.signedIn {
		return smtp.ErrAuthRequired
	}
	s.mail.From = from
	_, s.mail.TLS = s.conn.TLSConnectionState()
	return nil
}

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	if refusal := s.server.refusal.Load(); refusal != nil {
		return refusal
	}
	s.mail.To = append(s.mail.To, to)
	return nil
}

func (s *mailSession) Data(r io.Reader) error {
	m, err := mail.ReadMessage(r)
	if err != nil {
		return err
	}
	if strings.EqualFold(m.Header.Get("Content-Transfer-Encoding"), "quoted-printable") {
		m.Body = quotedprintable.NewReader(m.Body)
	}
	body, err := io.ReadAll(m.Body)
	if err != nil {
		return err
	}
	if s.mail.Subject, err = new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject")); err != nil {
		return err
	}
	s.mail.Header, s.mail.Body = m.Header, strings.ReplaceAll(string(body), "\r\n", "\n")
	s.server.mails.Add(s.mail)
	return nil
}
