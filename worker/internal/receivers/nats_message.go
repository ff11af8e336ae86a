package receivers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/net/http/httpguts"

	"github.com/redrive-nats/redrive/flows"
)

// maxSubject keeps a publish within the protocol line of 4,096 bytes, beyond
// which the server closes the connection for good.
const maxSubject = 3072

// natsMessage builds what a NATS receiver gets. It fails only through an expression.
func (s *spec) natsMessage(r *Request) (*nats.Msg, error) {
	template := s.NATS.Request
	if template == nil {
		template = s.NATS.Publish
	}
	subject, err := template.Subject(&r.Scope)
	if err == nil {
		err = checkSubject(subject)
	}
	if err != nil {
		return nil, fmt.Errorf("subject: %w", err)
	}
	c, err := s.content(r)
	if err != nil {
		return nil, err
	}
	msg := &nats.Msg{Subject: subject, Header: natsHeader(r, c), Data: c.data}
	if s.NATS.Publish != nil {
		msg.Header.Set(nats.MsgIdHdr, s.sendID(r))
	}
	return msg, nil
}

func natsHeader(r *Request, c content) nats.Header {
	f := make(fields, 0, 12)
	f.addOwn(r)
	f.addText(contentType, c.mediaType)
	f.addText(traceParent, r.Trace)
	header := f.header()
	for name, values := range r.Header {
		if passesToNATS(name) && !r.replaces(name, c) {
			header[name] = values
		}
	}
	return header
}

// passesToNATS leaves out the server's headers, those of a flow upstream, and
// names that nats.go receives but refuses to send, which are those HTTP forbids.
func passesToNATS(name string) bool {
	return !hasPrefixFold(name, "Nats-") && !hasPrefixFold(name, ownPrefix) && httpguts.ValidHeaderFieldName(name)
}

// replaces reports whether the attempt has its own say on a message header.
func (r *Request) replaces(name string, c content) bool {
	return (c.mediaType != "" && isAnyOf(name, contentType, contentEncoding, "Content-Length")) ||
		(r.Trace != "" && strings.EqualFold(name, traceParent))
}

func checkSubject(subject string) error {
	if len(subject) > maxSubject {
		return fmt.Errorf("it has %d bytes, and the limit is %d", len(subject), maxSubject)
	}
	unfit := func(token string) bool {
		return token == "" || token == "*" || token == ">" || strings.ContainsFunc(token, func(r rune) bool { return r == ' ' || unicode.IsControl(r) })
	}
	if slices.ContainsFunc(strings.Split(subject, "."), unfit) {
		return fmt.Errorf("%q has an empty token, a wildcard or white space", subject)
	}
	return nil
}

func checkEmitSubject(subject string) error {
	if strings.HasPrefix(subject, "$") {
		return fmt.Errorf("emit: %q is a system subject", subject)
	}
	if err := checkSubject(subject); err != nil {
		return fmt.Errorf("emit: subject: %w", err)
	}
	return nil
}

var errNoStream = errors.New("no stream takes the subject, or its stream is unavailable")

func publishToStream(ctx context.Context, js jetstream.JetStream, msg *nats.Msg) error {
	_, err := js.PublishMsg(ctx, msg, jetstream.WithRetryAttempts(0))
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		return errNoStream
	}
	return err
}

func (s *spec) natsFailure(ctx context.Context, err error) finding {
	if tooLarge(err) {
		return permanent(flows.ReasonTooLarge, err)
	}
	return s.unanswered(ctx, err)
}

// The server's codes for a message that a stream can never take.
const (
	codeMessageTooLarge jetstream.ErrorCode = 10054
	codeHeaderTooLarge  jetstream.ErrorCode = 10097
	codeStoreFailed     jetstream.ErrorCode = 10077
)

func tooLarge(err error) bool {
	refused, ok := errors.AsType[*jetstream.APIError](err)
	if !ok {
		return errors.Is(err, nats.ErrMaxPayload)
	}
	return refused.ErrorCode == codeMessageTooLarge || refused.ErrorCode == codeHeaderTooLarge ||
		(refused.ErrorCode == codeStoreFailed && refused.Description == "message too large")
}
