package flows

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
)

const redacted = "[redacted]"

// shortestQuerySecret is the length from which a query's value is a secret by
// itself, and not only beside its name. Hiding every "1" or "json" would make
// responses unreadable.
const shortestQuerySecret = 6

// Secret is text that prints redacted in every format.
type Secret string

// Reveal returns the text itself.
func (s Secret) Reveal() string { return string(s) }

func (Secret) String() string { return redacted }

// GoString hides the secret from %#v.
func (Secret) GoString() string { return redacted }

// MarshalText hides the secret from encoders.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }

// Secrets lists the texts of a prepared configuration that must appear nowhere,
// longest first: credentials, each URL's user, password and query, and whatever
// a URL or a header takes from the environment.
func (c *Config) Secrets() []string {
	var all []string
	for _, r := range c.Receivers {
		if r.HTTP != nil {
			all = append(all, r.HTTP.secrets()...)
		}
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.DeleteFunc(slices.Compact(all), func(s string) bool { return strings.TrimSpace(s) == "" })
}

func (h *HTTP) secrets() []string {
	all := urlSecrets(h.URL.outline())
	for _, value := range h.environment {
		all = append(all, value, encodeLoose(value))
	}
	for _, key := range h.Sign {
		all = append(all, key.Reveal(), strings.TrimPrefix(key.Reveal(), signPrefix))
	}
	if b := h.Basic; b != nil {
		all = append(all, b.Password.Reveal(), basicToken(b.User, b.Password.Reveal()))
	}
	if o := h.OAuth2; o != nil {
		all = append(append(all, o.ClientSecret.Reveal()), urlSecrets(o.TokenURL)...)
	}
	if h.CSRF != nil {
		all = append(all, urlSecrets(h.CSRF.URL)...)
	}
	for name, value := range h.Headers {
		if text, static := value.Static(); static && isCredentialHeader(name) {
			all = append(all, text, text[strings.LastIndexByte(text, ' ')+1:])
		}
	}
	return all
}

func isCredentialHeader(name string) bool {
	return slices.Contains([]string{"authorization", "proxy-authorization", "cookie"}, strings.ToLower(name))
}

func basicToken(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}

// urlSecrets gives the user, password and query of a URL or of its outline.
func urlSecrets(outline string) []string {
	var all []string
	address, query, _ := strings.Cut(outline, "?")
	if u, err := url.Parse(strings.ReplaceAll(address, hole, "x")); err == nil && u.User != nil {
		password, _ := u.User.Password()
		all = append(all, u.User.String(), u.User.Username(), password, basicToken(u.User.Username(), password))
	}
	if !strings.Contains(query, hole) {
		all = append(all, query)
	}
	for pair := range strings.SplitSeq(query, "&") {
		if strings.Contains(pair, hole) {
			continue
		}
		all = append(all, pair)
		if _, value, _ := strings.Cut(pair, "="); len(value) >= shortestQuerySecret {
			plain, _ := url.QueryUnescape(value)
			all = append(all, value, plain)
		}
	}
	return all
}
