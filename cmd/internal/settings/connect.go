package settings

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
)

// Connect tries each server once. Its error says which settings to look at,
// and holds no secret.
func (n NATS) Connect(extra ...nats.Option) (*nats.Conn, error) {
	options, err := n.options()
	if err != nil {
		return nil, err
	}
	nc, err := nats.Connect(n.dialURL().Reveal(), append(options, extra...)...)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to NATS at %s: %w; %s", n.Servers(), err, n.advice(err))
	}
	return nc, nil
}

// Await is Connect for a worker, which may well start before its server: while
// no server answers it keeps trying, and says so, until patience runs out. A
// server that answers with a refusal ends the wait at once.
func (n NATS) Await(ctx context.Context, patience time.Duration, log zerolog.Logger, extra ...nats.Option) (*nats.Conn, error) {
	deadline := time.Now().Add(patience)
	log = log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 5 * time.Second})
	for {
		nc, err := n.Connect(extra...)
		if err == nil || !unreachable(err) {
			return nc, err
		}
		left := time.Until(deadline)
		if left <= 0 {
			return nil, fmt.Errorf("gave up after %s: %w", patience, err)
		}
		log.Warn().Str("servers", n.Servers()).Err(errors.Unwrap(err)).
			Stringer("giving_up_in", left.Round(time.Second)).Msg("NATS is unreachable; retrying")
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(min(left, 500*time.Millisecond)):
		}
	}
}

func (n NATS) options() ([]nats.Option, error) {
	options := []nats.Option{nats.Name("redrive")}
	switch {
	case n.Creds != "":
		options = append(options, nats.UserCredentials(n.Creds))
	case n.NKey != "":
		option, err := nats.NkeyOptionFromSeed(n.NKey)
		if err != nil {
			return nil, fmt.Errorf("NATS_NKEY: the file must hold a user's seed: %w", err)
		}
		options = append(options, option)
	case n.User != "":
		options = append(options, nats.UserInfo(n.User, n.Password.Reveal()))
	case n.Token != "":
		options = append(options, nats.Token(n.Token.Reveal()))
	}
	if n.CA != "" {
		options = append(options, nats.RootCAs(n.CA))
	}
	if n.Cert != "" {
		options = append(options, nats.ClientCert(n.Cert, n.Key))
	}
	if n.InboxPrefix != "" {
		options = append(options, nats.CustomInboxPrefix(n.InboxPrefix))
	}
	return options, nil
}

// unreachable tells a server that is not there yet from one that said no. A
// proxy with nothing behind it accepts the connection and closes it.
func unreachable(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op != "remote error" // a TLS alert
	}
	_, unresolved := errors.AsType[*net.DNSError](err)
	return unresolved || errors.Is(err, nats.ErrNoServers) || errors.Is(err, io.EOF)
}

func (n NATS) advice(err error) string {
	switch {
	case unreachable(err) && n.Embedded():
		return "start `redrive run`, or set NATS_URL to your servers"
	case unreachable(err):
		return "check NATS_URL, and that the server is running"
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired), errors.Is(err, nats.ErrAuthRevoked):
		return "check NATS_CREDS, NATS_NKEY, NATS_USER and NATS_PASSWORD, or NATS_TOKEN"
	default:
		return "check NATS_URL, the credentials, and for TLS NATS_CA, NATS_CERT and NATS_KEY"
	}
}
