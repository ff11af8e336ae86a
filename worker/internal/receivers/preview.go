package receivers

import (
	"errors"
	"strings"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker/internal/receivers/redact"
)

// Sent is what an attempt would send.
type Sent struct {
	// Target says where to, such as "POST https://erp.example.com/orders",
	// "publish archive.orders" or "mail ops@example.com".
	Target string
	Header map[string][]string
	Body   []byte
}

// Preview shows what a prepared receiver would get, without secrets. It connects
// nowhere and reads no file. Its error is what would fail the attempt.
func Preview(flow *flows.Flow, r *flows.Receiver, req *Request, secrets []string) (Sent, error) {
	s := newSpec(flow, r, secrets)
	sent, err := s.preview(req)
	hidden := s.secretsOf(req, transcript{request: sent.Header})
	if err != nil {
		return Sent{}, errors.New(hidden.Text(err.Error()))
	}
	return Sent{
		Target: hidden.Text(sent.Target),
		Header: recordHeader(sent.Header, hidden),
		Body:   []byte(hidden.Text(string(sent.Body))),
	}, nil
}

func (s *spec) preview(r *Request) (Sent, error) {
	switch {
	case s.HTTP != nil:
		return s.previewHTTP(r)
	case s.NATS != nil:
		return s.previewNATS(r)
	case s.Email != nil:
		l, err := author{}.write(s, r)
		return Sent{"mail " + strings.Join(s.Email.To, ", "), l.fields.header(), []byte(l.text)}, err
	case s.Handler:
		c, err := s.content(r)
		return Sent{"handler " + s.Name, handlerHeader(r, c), c.data}, err
	default:
		return Sent{}, errNoKind
	}
}

func (s *spec) previewNATS(r *Request) (Sent, error) {
	msg, err := s.natsMessage(r)
	if err != nil {
		return Sent{}, err
	}
	verb := "publish "
	if s.NATS.Request != nil {
		verb = "request "
	}
	return Sent{verb + msg.Subject, msg.Header, msg.Data}, nil
}

func (s *spec) previewHTTP(r *Request) (Sent, error) {
	e, err := newEndpoint(s.HTTP)
	if err != nil {
		return Sent{}, err
	}
	call := &httpCall{signer: e.keys.signer()}
	if err := e.compose(&call.draft, s, r); err != nil {
		return Sent{}, err
	}
	if s.HTTP.OAuth2 != nil {
		call.token = &credential{value: redact.Mark}
	}
	if s.HTTP.CSRF != nil {
		call.session = &credential{value: redact.Mark}
	}
	e.complete(call, r)
	path, _, hasQuery := strings.Cut(call.request.URI, "?")
	if hasQuery {
		path += "?" + redact.Mark
	}
	return Sent{e.Method + " " + e.origin.Scheme + "://" + e.host + path, fields(call.request.Fields).header(), call.request.Body}, nil
}
