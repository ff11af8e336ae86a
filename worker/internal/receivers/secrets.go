package receivers

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/redrive-nats/redrive/worker/internal/receivers/redact"
)

const (
	// maxCookies bounds the secrets that one header name adds to a search.
	maxCookies = 100
	// shortestCookie is the length from which a cookie's value is a secret even
	// without its name. Shorter ones are settings, such as a language.
	shortestCookie = 8
)

// secretsOf adds the secrets of one exchange to those of the configuration.
func (s *spec) secretsOf(r *Request, t transcript) redact.Secrets {
	tokens := []string{ackToken(r.AckSubject), ackToken(r.AckURL)}
	return s.secrets.With(slices.Concat(tokens, t.secrets, secretsIn(t.request), secretsIn(t.response))...)
}

func secretsIn(header map[string][]string) (secrets []string) {
	for name, values := range header {
		secrets = append(secrets, headerSecrets(name, values)...)
	}
	return secrets
}

func headerSecrets(name string, values []string) (secrets []string) {
	if find := secretFinder(name); find != nil {
		for _, value := range values {
			secrets = append(secrets, find(value)...)
		}
	}
	return secrets[:min(len(secrets), maxCookies)]
}

// secretFinder is nil except for the headers whose values are never recorded.
// For those it finds the parts of a value that a receiver might repeat elsewhere.
func secretFinder(name string) func(value string) []string {
	for _, h := range secretHeaders {
		if len(name) == len(h.name) && strings.EqualFold(name, h.name) {
			return h.find
		}
	}
	return nil
}

var secretHeaders = []struct {
	name string
	find func(string) []string
}{
	{authorization, authorizationSecrets},
	{"Proxy-Authorization", authorizationSecrets},
	{"Cookie", cookieSecrets},
	{"Set-Cookie", func(v string) []string { pair, _, _ := strings.Cut(v, ";"); return cookieSecrets(pair) }},
	{"webhook-signature", func(v string) []string { return strings.Fields(strings.ReplaceAll(v, "v1,", "")) }},
	{csrfHeader, csrfSecrets},
	{"Redrive-Ack-Subject", func(v string) []string { return []string{ackToken(v)} }},
	{"Redrive-Ack-Url", func(v string) []string { return []string{ackToken(v)} }},
}

// ackToken returns the last token of an acknowledgment's subject or URL.
func ackToken(address string) string { return address[strings.LastIndexAny(address, "./")+1:] }

func authorizationSecrets(value string) []string {
	scheme, token, found := strings.Cut(value, " ")
	if !found {
		return []string{value}
	}
	if pair, err := base64.StdEncoding.DecodeString(token); err == nil && strings.EqualFold(scheme, "Basic") {
		_, password, _ := strings.Cut(string(pair), ":")
		return []string{token, password}
	}
	return []string{token}
}

func cookieSecrets(cookies string) (secrets []string) {
	for pair := range strings.SplitSeq(cookies, ";") {
		_, value, _ := strings.Cut(pair, "=")
		if value = strings.Trim(value, `" `); len(value) < shortestCookie {
			value = pair
		}
		secrets = append(secrets, value)
	}
	return secrets
}

func csrfSecrets(value string) []string {
	if isCSRFWord(value) {
		return nil
	}
	return []string{value}
}
