package flows

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const signPrefix = "whsec_"

var (
	headerForm = regexp.MustCompile("^[A-Za-z0-9!#$%&'+.^_`|~-]+$")
	// originForm is a URL up to the end of its host and port.
	originForm = regexp.MustCompile(`^(?i)https?://[^/?#]*`)
	// framingHeaders belong to the connection; setting one would corrupt requests.
	framingHeaders = []string{"content-length", "transfer-encoding", "connection", "upgrade", "trailer", "te"}
)

// No problem in this file quotes a value: any of them may be a secret.
func (p *preparation) http(key string, h HTTP) *HTTP {
	p.require(key+".url", h.URL != nil, `give the endpoint, such as "https://erp.example.com/orders"`)
	h.URL = p.urlTemplate(key+".url", h.URL)
	h.Method = word(p, key+".method", h.Method, "POST", "PUT", "PATCH", "DELETE", "GET", "HEAD", "OPTIONS", "MERGE")
	h.Headers = p.headers(key+".headers", h.Headers)
	h.ForwardHeaders = slices.Clone(h.ForwardHeaders)
	for i, name := range h.ForwardHeaders {
		if name != "*" {
			p.headerName(itemKey(key+".forward_headers", i), strings.TrimSuffix(name, "*"))
		}
	}
	h.Sign = slices.Clone(h.Sign)
	for i, secret := range h.Sign {
		if raw, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret.Reveal(), signPrefix)); err != nil || len(raw) == 0 {
			p.add(itemKey(key+".sign", i), "is not a Standard Webhooks secret; use base64, with or without %s before it, as from: openssl rand -base64 32", signPrefix)
		}
	}
	p.authentication(key, &h)
	if h.CSRF != nil {
		h.CSRF = new(*h.CSRF)
		if h.CSRF.URL == "" && h.URL != nil && len(h.URL.exprs) == 0 {
			h.CSRF.URL = h.URL.outline()
		}
		p.fixedURL(key+".csrf.url", h.CSRF.URL)
	}
	if h.TLS != nil {
		h.TLS = new(*h.TLS)
		p.require(key+".tls.key", h.TLS.Key != "" || h.TLS.Cert == "", "a client certificate needs its key")
		p.require(key+".tls.cert", h.TLS.Cert != "" || h.TLS.Key == "", "a client key needs its certificate")
		if h.OAuth2 == nil && h.URL != nil && strings.HasPrefix(strings.ToLower(h.URL.outline()), "http:") {
			p.add(key+".tls", "has no effect on an http:// URL; use https://, or remove tls")
		}
	}
	return &h
}

func (p *preparation) authentication(key string, h *HTTP) {
	var ways []string
	if h.URL != nil && strings.Contains(originForm.FindString(h.URL.outline()), "@") {
		ways = append(ways, "url")
	}
	if h.Basic != nil {
		h.Basic, ways = new(*h.Basic), append(ways, "basic")
		p.require(key+".basic.user", h.Basic.User != "", "give the user's name")
		if strings.Contains(h.Basic.User, ":") {
			p.add(key+".basic.user", "has a colon, which basic authentication cannot carry; put the password under password")
		}
	}
	if h.OAuth2 != nil {
		h.OAuth2, ways = new(*h.OAuth2), append(ways, "oauth2")
		h.OAuth2.Scopes = slices.Clone(h.OAuth2.Scopes)
		p.fixedURL(key+".oauth2.token_url", h.OAuth2.TokenURL)
		p.require(key+".oauth2.client_id", h.OAuth2.ClientID != "", "give the client's id")
		p.require(key+".oauth2.client_secret", h.OAuth2.ClientSecret != "" || valueOf(h.TLS).Cert != "", "give the client's secret, or a client certificate under tls")
	}
	if len(ways) > 1 {
		first := map[string]string{"url": "the user in url", "basic": "basic"}[ways[0]]
		p.add(key+"."+ways[1], "contradicts %s, since both set the Authorization header; keep one of them", first)
	}
}

func (p *preparation) headers(key string, given map[string]*Template) map[string]*Template {
	headers, seen := map[string]*Template{}, map[string]string{}
	for _, name := range sortedKeys(given) {
		p.headerName(key+"."+name, name)
		if other, twice := seen[strings.ToLower(name)]; twice {
			p.add(key+"."+name, "is the same header as %s; keep one of them", other)
		}
		seen[strings.ToLower(name)] = name
		headers[name] = p.line(key+"."+name, cmp.Or(given[name], Text("")))
		if t := headers[name]; t != nil && len(t.exprs) > 0 && strings.EqualFold(name, "Host") {
			p.add(key+"."+name, "has an expression, but a message may not choose the host; write it out")
		}
	}
	return headers
}

func (p *preparation) headerName(key, name string) {
	if !headerForm.MatchString(name) {
		p.add(key, "is not a header's name; use letters, digits and -, such as X-Tenant")
	} else if slices.Contains(framingHeaders, strings.ToLower(name)) {
		p.add(key, "%s belongs to the connection, and Redrive sets it; remove it", name)
	}
}

// encodeLoose encodes the spaces and letters that people leave as they are in a
// path or a query.
func encodeLoose(text string) string {
	return percentEncode(text, func(r rune) bool { return r != ' ' && r <= unicode.MaxASCII })
}

func (p *preparation) urlTemplate(key string, given *Template) *Template {
	t := p.template(key, given, seesFailure)
	if t == nil {
		return nil
	}
	outline := strings.TrimSpace(t.outline())
	origin := originForm.FindString(outline)
	outline = origin + encodeLoose(outline[len(origin):])
	t.texts = strings.Split(outline, hole)
	if strings.Contains(origin, hole) || strings.HasPrefix(outline, hole) {
		p.add(key, "has an expression before its path, but a message may not choose the host; use {{ }} in the path and query only, and pick to choose among receivers")
	} else {
		p.checkURL(key, t.Outline("x"))
	}
	return t
}

func (p *preparation) fixedURL(key, address string) {
	switch {
	case address == "":
		p.require(key, false, "give a URL that begins with https:// or http://")
	case strings.Contains(address, "{{"):
		p.add(key, "is fetched for all messages together, so it cannot hold {{ }}; write it out")
	default:
		p.checkURL(key, address)
	}
}

func (p *preparation) checkURL(key, address string) {
	u, err := url.Parse(address)
	switch {
	case !originForm.MatchString(address):
		p.add(key, "is not an HTTP URL; begin it with https:// or http://")
	case strings.Contains(address, "#"):
		p.add(key, "has a #, after which nothing would be sent; remove that part, or write %%23")
	case err != nil || strings.ContainsRune(address, ' '):
		p.add(key, "is not a valid URL; check the host and port, and percent-encode special characters, also in a password")
	case u.Hostname() == "":
		p.add(key, "has no host; write it as https://host/path")
	case len(address) > urlPlace.limit:
		p.add(key, "is longer than %d bytes; shorten it", urlPlace.limit)
	case u.Port() != "":
		if port, err := strconv.ParseUint(u.Port(), 10, 16); err != nil || port == 0 {
			p.add(key, "has a port out of range; use one from 1 to 65535")
		}
	}
}
