package receivers

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker/internal/receivers/httpconn"
	"github.com/redrive-nats/redrive/worker/internal/receivers/redact"
)

// maxJudgedBody is the most of a response that an outcome expression sees.
const maxJudgedBody = 1 << 20

type httpReceiver struct {
	spec
	endpoint *endpoint
	client   *httpconn.Client
	oauth    *oauthSource // nil without oauth2
	csrf     *csrfSource  // nil without csrf
	calls    sync.Pool
}

// httpCall is the scratch space of one attempt.
type httpCall struct {
	draft          draft
	signer         signer
	token, session *credential
	// spent holds the secrets of the credentials that were refused.
	spent    []string
	request  httpconn.Request
	response httpconn.Response
}

func newHTTP(s spec) (_ *httpReceiver, err error) {
	h := &httpReceiver{spec: s}
	if h.endpoint, err = newEndpoint(s.HTTP); err != nil {
		return nil, err
	}
	if err := h.prepareClients(); err != nil {
		return nil, err
	}
	h.calls.New = func() any { return h.newCall() }
	return h, nil
}

func (h *httpReceiver) prepareClients() error {
	trust, err := loadTLS(h.HTTP.TLS)
	if err != nil {
		return err
	}
	if h.client, err = httpconn.New(h.endpoint.origin, trust.forReceiver()); err != nil {
		return err
	}
	for _, field := range h.client.ProxyFields() {
		h.secrets = h.secrets.With(authorizationSecrets(field.Value)...)
	}
	if config := h.HTTP.OAuth2; config != nil {
		h.oauth = newOAuthSource(config, trust.forTokens())
		h.secrets = h.secrets.With(config.ClientSecret.Reveal())
	}
	if h.HTTP.CSRF != nil {
		h.csrf, err = newCSRFSource(h.endpoint, h.oauth, trust.forReceiver())
	}
	return err
}

func (h *httpReceiver) newCall() *httpCall {
	call := &httpCall{signer: h.endpoint.keys.signer()}
	call.response.Limit = maxRecordedBody
	if h.Outcome != nil {
		call.response.Limit = maxJudgedBody
	}
	return call
}

func (h *httpReceiver) Close() {
	h.client.Close()
	if h.csrf != nil {
		h.csrf.client.Close()
	}
}

func (h *httpReceiver) Send(ctx context.Context, r *Request) Result {
	call := h.calls.Get().(*httpCall)
	defer h.recycle(call)
	f := h.attempt(ctx, r, call)
	if f.plain(r) {
		return Result{Outcome: flows.Delivered}
	}
	t := call.transcript()
	result := h.result(r, f, t)
	if h.awaitsAck(r) {
		// Not the configured secrets: every replica knows them, and a password's hash can be cracked.
		result.Prints = redact.Prints(append(call.fetchedSecrets(), secretsIn(t.response)...)...)
	}
	return result
}

func (h *httpReceiver) recycle(call *httpCall) {
	call.draft.body, call.token, call.session, call.spent = nil, nil, nil, nil
	call.request = httpconn.Request{Fields: call.request.Fields[:0]}
	call.response.Status = 0
	h.calls.Put(call)
}

func (h *httpReceiver) attempt(ctx context.Context, r *Request, call *httpCall) finding {
	if err := h.endpoint.compose(&call.draft, &h.spec, r); err != nil {
		return badExpression(err)
	}
	// A refusal stands even if its body broke off. A success needs its last byte.
	if err := h.exchange(ctx, r, call); err != nil && call.response.Status < http.StatusMultipleChoices {
		return h.unanswered(ctx, err)
	}
	return h.judge(r, &call.response)
}

// exchange sends the request, and again if a token or a CSRF value was refused.
// Each of the two is renewed at most once.
func (h *httpReceiver) exchange(ctx context.Context, r *Request, call *httpCall) error {
	deadline := time.Now().Add(h.Timeout)
	renewToken, renewSession := h.oauth != nil, h.csrf != nil
	for {
		if err := h.authorize(ctx, deadline, call); err != nil {
			return err
		}
		h.endpoint.complete(call, r)
		err := h.client.Do(ctx, deadline, &call.request, &call.response)
		switch status := call.response.Status; {
		case renewToken && status == http.StatusUnauthorized:
			renewToken = false
			h.oauth.drop(call.token)
		case renewSession && (status == http.StatusForbidden || status == http.StatusUnauthorized):
			renewSession = false
			h.csrf.drop(call.session)
		default:
			return err
		}
		call.spent = append(append(call.spent, call.token.secrets()...), call.session.secrets()...)
		call.response.Status = 0
	}
}

func (h *httpReceiver) authorize(ctx context.Context, deadline time.Time, call *httpCall) (err error) {
	if h.csrf != nil { // first, because fetching it may renew the token
		if call.session, err = h.csrf.get(ctx, deadline); err != nil {
			return fmt.Errorf("fetching the CSRF token: %w", err)
		}
	}
	if h.oauth != nil {
		call.token, err = h.oauth.get(ctx, deadline)
	}
	return err
}

// complete makes the call's request from its draft, credentials and signature.
func (e *endpoint) complete(call *httpCall, r *Request) {
	f := append(fields(call.request.Fields[:0]), call.draft.fields...)
	if call.token != nil {
		f.set(authorization, call.token.value)
	}
	if call.session != nil {
		f.set(csrfHeader, call.session.value)
	}
	if len(call.signer.macs) > 0 {
		call.signer.sign(&f, r.idempotencyKey(), time.Now(), call.draft.body)
	}
	call.request = httpconn.Request{Method: e.Method, URI: call.draft.uri, Host: e.host, Body: call.draft.body}
	e.finish(&call.request, f, call.draft.overrides, call.session)
}

func (h *httpReceiver) judge(r *Request, response *httpconn.Response) finding {
	status := response.Status
	promised := status == http.StatusAccepted
	f := h.success(r, promised)
	if status/100 != 2 {
		f = h.refusal(r, "http", status, statusError(status))
	}
	if h.Outcome != nil {
		body, _ := response.Body()
		f = h.override(r, f, &flows.Response{Status: status, Header: response.Header(), Data: body}, promised)
	}
	if f.outcome == flows.Transient {
		f.retryAfter = retryAfter(response.Get("Retry-After"), response.Get("Date"))
	}
	return f
}

func statusError(status int) error {
	return errors.New(strings.TrimSpace("HTTP " + strconv.Itoa(status) + " " + http.StatusText(status)))
}

// retryAfter reads seconds or a date. A date counts from the server's own clock.
func retryAfter(value, date string) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(min(seconds, math.MaxInt32)) * time.Second
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(date)
	if err != nil {
		now = time.Now()
	}
	return max(0, at.Sub(now))
}

func (c *httpCall) fetchedSecrets() []string {
	return slices.Concat(c.spent, c.token.secrets(), c.session.secrets())
}

func (c *httpCall) transcript() transcript {
	_, query, _ := strings.Cut(c.request.URI, "?")
	t := transcript{request: fields(c.request.Fields).header(), secrets: append(c.fetchedSecrets(), query)}
	if c.response.Status != 0 {
		t.status, t.response = c.response.Status, c.response.Header()
		t.body, t.cut = c.response.Body()
	}
	return t
}
