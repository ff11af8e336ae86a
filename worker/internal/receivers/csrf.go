package receivers

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/redrive-nats/redrive/worker/internal/receivers/httpconn"
)

const csrfHeader = "X-CSRF-Token"

// isCSRFWord reports whether value is one of the protocol's words and no token.
func isCSRFWord(value string) bool { return isAnyOf(value, "Fetch", "Required") }

// csrfSource gets an OData CSRF token with the cookies of its session.
type csrfSource struct {
	*credentialCache
	endpoint *endpoint
	oauth    *oauthSource
	url      *url.URL
	client   *httpconn.Client
}

func newCSRFSource(e *endpoint, oauth *oauthSource, trust *tls.Config) (_ *csrfSource, err error) {
	s := &csrfSource{endpoint: e, oauth: oauth}
	if s.url, err = url.Parse(e.CSRF.URL); err != nil {
		return nil, errors.New("csrf.url is not a URL")
	}
	s.credentialCache = newCredentialCache(s.fetchSession)
	s.client, err = httpconn.New(s.url, trust)
	return s, err
}

func (s *csrfSource) fetchSession(ctx context.Context) (*credential, error) {
	var response httpconn.Response // the body is of no use
	token, err := s.ask(ctx, &response)
	if token != nil && response.Status == http.StatusUnauthorized {
		s.oauth.drop(token)
		_, err = s.ask(ctx, &response)
	}
	if response.Status == 0 {
		return nil, err
	}
	// The status does not matter: services hand out tokens with a 404 or 405 too.
	value := response.Get(csrfHeader)
	if value == "" || isCSRFWord(value) {
		return nil, fmt.Errorf("%w without %s", statusError(response.Status), csrfHeader)
	}
	return &credential{value: value, cookies: cookiesOf(response.Header())}, nil
}

// ask sends the receiver's credentials and those of its headers that no message changes.
func (s *csrfSource) ask(ctx context.Context, response *httpconn.Response) (token *credential, err error) {
	response.Status = 0
	deadline, _ := ctx.Deadline()
	f := fields{{Name: "User-Agent", Value: userAgent}, {Name: csrfHeader, Value: "Fetch"}}
	f.set(authorization, cmp.Or(s.endpoint.basic, httpconn.Userinfo(s.url)))
	if s.oauth != nil {
		if token, err = s.oauth.get(ctx, deadline); err != nil {
			return nil, err
		}
		f.set(authorization, token.value)
	}
	request := httpconn.Request{Method: http.MethodGet, URI: requestURI(s.url), Host: httpconn.Host(s.url)}
	s.endpoint.finish(&request, f, s.endpoint.staticOverrides(), nil)
	return token, s.client.Do(ctx, deadline, &request, response)
}

func (e *endpoint) staticOverrides() (f fields) {
	for _, o := range e.overrides {
		if o.template == nil {
			f.add(o.name, o.value)
		}
	}
	return f
}

// cookiesOf returns the cookies that a response sets, exactly as it spells them.
func cookiesOf(header http.Header) string {
	var pairs []string
	for _, line := range header.Values("Set-Cookie") {
		if cookie, err := http.ParseSetCookie(line); err == nil && cookie.MaxAge < 0 {
			continue
		}
		if pair, _, _ := strings.Cut(line, ";"); strings.Contains(pair, "=") {
			pairs = append(pairs, strings.TrimSpace(pair))
		}
	}
	return strings.Join(pairs, "; ")
}
