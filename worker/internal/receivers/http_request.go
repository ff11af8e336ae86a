package receivers

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker/internal/receivers/httpconn"
)

const (
	userAgent      = "redrive"
	authorization  = "Authorization"
	idempotencyKey = "Idempotency-Key"
)

// framing lists the headers that belong to one connection or frame the request.
var framing = []string{
	"Connection", "Content-Length", "Expect", "Host", "Keep-Alive", "Proxy-Authenticate",
	"Proxy-Authorization", "Proxy-Connection", "TE", "Trailer", "Transfer-Encoding", "Upgrade",
}

// endpoint turns messages into requests. What no message changes is worked out once.
type endpoint struct {
	*flows.HTTP
	origin *url.URL
	host   string
	// uri is empty if the URL has expressions.
	uri       string
	basic     string
	keys      signingKeys
	overrides []override
}

// override is one of the configured headers.
type override struct {
	name, value string
	template    *flows.Template // nil if value is all there is to it
}

func newEndpoint(config *flows.HTTP) (*endpoint, error) {
	origin, err := url.Parse(config.URL.Outline("_"))
	if err != nil || origin.Host == "" {
		return nil, errors.New("url is not an http:// or https:// URL")
	}
	e := &endpoint{HTTP: config, origin: origin, host: httpconn.Host(origin), basic: basicOf(config, origin)}
	if _, static := config.URL.Static(); static {
		e.uri = requestURI(origin)
	}
	for _, name := range slices.Sorted(maps.Keys(config.Headers)) {
		e.overrides = append(e.overrides, newOverride(name, config.Headers[name]))
	}
	e.keys, err = parseSigningKeys(config.Sign)
	return e, err
}

func newOverride(name string, template *flows.Template) override {
	if value, static := template.Static(); static {
		return override{name: name, value: strings.TrimSpace(value)}
	}
	return override{name: name, template: template}
}

func basicOf(config *flows.HTTP, origin *url.URL) string {
	if config.Basic != nil {
		return httpconn.Basic(config.Basic.User, config.Basic.Password.Reveal())
	}
	return httpconn.Userinfo(origin)
}

// requestURI keeps the path as written. url.Parse lets spaces stand in a query.
func requestURI(u *url.URL) string { return strings.ReplaceAll(u.RequestURI(), " ", "%20") }

// draft is a request without the headers that are made afresh for each send.
type draft struct {
	uri       string
	body      []byte
	fields    fields
	overrides fields
}

// compose fills d, whose slices it reuses. It fails only through an expression.
func (e *endpoint) compose(d *draft, s *spec, r *Request) error {
	c, err := s.content(r)
	if err != nil {
		return err
	}
	d.body, d.fields, d.overrides = c.data, d.fields[:0], d.overrides[:0]
	if d.uri, err = e.uriFor(r); err != nil {
		return err
	}
	d.fields.addOwn(r)
	d.fields.add(idempotencyKey, r.idempotencyKey())
	d.fields.addContent(r, c)
	d.fields.addTrace(r)
	if e.basic != "" {
		d.fields.add(authorization, e.basic)
	}
	if len(e.ForwardHeaders) > 0 {
		e.forward(&d.fields, r)
	}
	if d.fields.get("User-Agent") == "" {
		d.fields.add("User-Agent", userAgent)
	}
	return e.renderOverrides(&d.overrides, r)
}

func (e *endpoint) uriFor(r *Request) (string, error) {
	if e.uri != "" {
		return e.uri, nil
	}
	text, err := e.URL.URL(&r.Scope)
	if err != nil {
		return "", fmt.Errorf("url: %w", err)
	}
	u, err := url.Parse(text)
	if err != nil {
		return "", errors.New("url: the result is not a valid URL")
	}
	return requestURI(u), nil
}

func (e *endpoint) renderOverrides(into *fields, r *Request) (err error) {
	for _, o := range e.overrides {
		if o.template != nil {
			if o.value, err = o.template.Header(&r.Scope); err != nil {
				return fmt.Errorf("header %s: %w", o.name, err)
			}
		}
		into.add(o.name, o.value)
	}
	return nil
}

func (f *fields) addContent(r *Request, c content) {
	if c.mediaType != "" {
		f.add(contentType, c.mediaType)
		return
	}
	if declared := r.HeaderValue(contentType); declared != "" {
		f.addText(contentType, declared)
	} else {
		f.add(contentType, detectType(c.data))
	}
	f.addText(contentEncoding, r.HeaderValue(contentEncoding))
}

func detectType(data []byte) string {
	text := bytes.TrimLeft(bytes.TrimPrefix(data, []byte("\xef\xbb\xbf")), " \t\r\n")
	if len(text) > 0 && (text[0] == '{' || text[0] == '[') {
		return jsonType
	}
	return http.DetectContentType(data)
}

// forward adds the listed message headers, except where Redrive has a say.
func (e *endpoint) forward(f *fields, r *Request) {
	own := *f
	for name, values := range r.Header {
		if e.lists(name) && forwardable(name) && own.get(name) == "" {
			for _, value := range values {
				f.add(name, escapeControls(value))
			}
		}
	}
}

func (e *endpoint) lists(name string) bool {
	return slices.ContainsFunc(e.ForwardHeaders, func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return hasPrefixFold(name, prefix) && (open || len(name) == len(prefix))
	})
}

func forwardable(name string) bool {
	return httpguts.ValidHeaderFieldName(name) && !hasPrefixFold(name, ownPrefix) &&
		!isAnyOf(name, framing...) && !strings.EqualFold(name, contentEncoding)
}

// finish gives the configured headers the last word. Cookies add up, so that a
// configured one does not displace the session of a CSRF token.
func (e *endpoint) finish(req *httpconn.Request, f, overrides fields, session *credential) {
	for _, o := range overrides {
		if strings.EqualFold(o.Name, "Host") {
			req.Host = cmp.Or(o.Value, req.Host)
		} else {
			f.set(o.Name, o.Value)
		}
	}
	if session != nil && session.cookies != "" {
		f.set("Cookie", strings.TrimPrefix(f.get("Cookie")+"; "+session.cookies, "; "))
	}
	req.Fields = f
}
