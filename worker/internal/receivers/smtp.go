package receivers

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"
)

// farewell bounds the wait for the answer to QUIT, on which nothing depends.
const farewell = time.Second

// mailServer is REDRIVE_SMTP_URL, understood.
type mailServer struct {
	host string
	port int
	user *url.Userinfo
	// implicit means TLS from the first byte; otherwise policy governs STARTTLS.
	implicit bool
	policy   mail.TLSPolicy
	tls      *tls.Config
}

var errSMTPURL = errors.New("REDRIVE_SMTP_URL must look like smtp://user:password@host:587 or smtps://user:password@host:465, with special characters in user and password percent-encoded")

func parseMailServer(text string) (*mailServer, error) {
	if text == "" {
		return nil, errors.New("it sends mail, but REDRIVE_SMTP_URL is not set")
	}
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || !isAnyOf(u.Scheme, "smtp", "smtps") || u.Hostname() == "" || len(u.Path) > 1 || u.RawQuery+u.Fragment != "" {
		return nil, errSMTPURL
	}
	s := &mailServer{host: u.Hostname(), user: u.User, implicit: u.Scheme == "smtps", policy: mail.TLSMandatory}
	if s.port, err = mailPort(u); err != nil {
		return nil, errSMTPURL
	}
	s.tls = &tls.Config{ServerName: s.host, MinVersion: tls.VersionTLS12}
	if !s.implicit && isLoopback(s.host) {
		// Where plain text would do, a local relay's self-signed certificate does too.
		s.policy, s.tls.InsecureSkipVerify = mail.TLSOpportunistic, true
	}
	return s, nil
}

func mailPort(u *url.URL) (int, error) {
	switch {
	case u.Port() != "":
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if port == 0 {
			return 0, errSMTPURL
		}
		return int(port), err
	case u.Scheme == "smtps":
		return mail.DefaultPortSSL, nil
	default:
		return mail.DefaultPortTLS, nil
	}
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || (err == nil && address.IsLoopback())
}

func (s *mailServer) secrets() []string {
	password, _ := s.user.Password()
	return []string{s.user.Username(), password}
}

var errStopping = errors.New("the worker stops")

// send uses a connection of its own, and closes it when ctx ends: go-mail heeds
// a context only while it dials. Until the server is ready for the mail, it gives
// up with errStopping once stopping is closed.
func (s *mailServer) send(ctx context.Context, stopping <-chan struct{}, timeout time.Duration, msg *mail.Msg) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	opened, stopped := make(chan struct{}), make(chan bool)
	go func() {
		select {
		case <-opened:
			stopped <- false
		case <-stopping:
			cancel()
			stopped <- true
		}
	}()
	client, session, err := s.open(ctx, 2*timeout)
	if close(opened); <-stopped {
		return errStopping
	}
	if err == nil {
		err = client.SendWithSMTPClient(session, msg)
	}
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	defer time.AfterFunc(farewell, cancel).Stop()
	_ = session.Quit()
	return nil
}

// open connects, secures the connection and signs in.
func (s *mailServer) open(ctx context.Context, patience time.Duration) (*mail.Client, *smtp.Client, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(s.host, strconv.Itoa(s.port)))
	if err != nil {
		return nil, nil, err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	client, err := mail.NewClient(s.host, s.options(socket, patience)...)
	if err != nil {
		return nil, nil, err
	}
	session, err := client.DialToSMTPClientWithContext(ctx)
	return client, session, err
}

func (s *mailServer) options(socket net.Conn, patience time.Duration) []mail.Option {
	policy := s.policy
	if s.implicit {
		socket, policy = tls.Client(socket, s.tls), mail.NoTLS
	}
	options := []mail.Option{
		mail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return socket, nil }),
		mail.WithTLSPolicy(policy), mail.WithTLSConfig(s.tls), mail.WithTimeout(patience),
		mail.WithoutNoop(), mail.WithoutRset(), // a failed RSET would count against a mail that was accepted
	}
	if s.user == nil {
		return options
	}
	password, _ := s.user.Password()
	return append(options, mail.WithUsername(s.user.Username()), mail.WithPassword(password),
		mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin))
}
