// Package redact removes known secrets from text that a receiver sent back, in
// the forms in which software repeats them: plain, escaped for a URL, JSON or
// XML, in base64, and cut short.
package redact

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
)

// Mark stands where a secret was.
const Mark = "[redacted]"

const (
	// telling is the length from which the start of a secret counts as the secret.
	telling = 16
	// distinct is the length below which a secret counts only as a whole word,
	// so that a password "1" does not eat every number.
	distinct = 4
	// maxNesting bounds escapes within escapes, such as a URL in JSON in JSON.
	maxNesting = 3
)

// Secrets is an immutable set. The zero value is empty.
type Secrets struct {
	forms  []string
	prints []Print
}

// With returns a set that also holds the given secrets.
func (s Secrets) With(secrets ...string) Secrets {
	forms := slices.Clip(s.forms)
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); secret != "" && !slices.Contains(forms, secret) {
			own := formsOf(secret)
			slices.Sort(own)
			forms = append(forms, slices.Compact(own)...)
		}
	}
	return Secrets{forms, s.prints}
}

// formsOf lists what to look for. Escapes are not listed: the text is unescaped.
func formsOf(secret string) []string {
	forms := []string{secret, strings.ReplaceAll(secret, " ", "+")}
	if plain, changed := (view{text: secret}).unescaped(); changed {
		forms = append(forms, plain.text)
	}
	return slices.Concat(forms, pathForms(secret), base64Forms(secret))
}

// pathForms gives the parts of a secret URL that a server quotes without the
// host: a webhook's path, and the token in it.
func pathForms(secret string) []string {
	if !strings.Contains(secret, "://") {
		return nil
	}
	u, err := url.Parse(secret)
	if err != nil {
		return nil
	}
	parts := append(strings.Split(u.Path, "/"), u.Path)
	return slices.DeleteFunc(parts, func(part string) bool { return len(part) < telling/2 })
}

// base64Forms gives the characters that the secret alone determines, for each of
// the three offsets that it can have within a longer encoded text.
func base64Forms(secret string) (forms []string) {
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for offset := range 3 {
			padded := append(make([]byte, offset), secret...)
			first, end := (offset*8+5)/6, len(padded)*8/6
			if end-first > distinct {
				forms = append(forms, encoding.EncodeToString(padded)[first:end])
			}
		}
	}
	return forms
}

// Text returns text with Mark in place of every secret.
func (s Secrets) Text(text string) string { return s.hide(text, false) }

// Cut is Text for the first part of something longer, which may end inside a secret.
func (s Secrets) Cut(text string) string { return s.hide(text, true) }

// span is the bytes from start up to end.
type span struct{ start, end int }

func (s Secrets) hide(text string, cut bool) string {
	if len(s.forms)+len(s.prints) == 0 {
		return text
	}
	var found []span
	v, more := view{text: text}, true
	for depth := 0; more && depth <= maxNesting; depth++ {
		for _, form := range s.forms {
			found = v.find(form, found)
		}
		found = v.findPrints(s.prints, found)
		if cut {
			found = v.findAtEnd(s.forms, found)
		}
		v, more = v.unescaped()
	}
	return replace(text, found)
}

func (v view) find(form string, found []span) []span {
	start := form[:min(len(form), telling)]
	for at := 0; ; {
		i := strings.Index(v.text[at:], start)
		if i < 0 {
			return found
		}
		at += i
		end := at + commonPrefix(v.text[at:], form)
		if len(form) >= distinct || (!v.inWord(at-1) && !v.inWord(end)) {
			found = append(found, v.source(at, end))
		}
		at = max(at+1, end-len(start)+1)
	}
}

// findAtEnd looks for the start of a secret at the end, before any half escape.
func (v view) findAtEnd(forms []string, found []span) []span {
	for _, text := range []string{v.text, trimHalfEscape(v.text)} {
		for at := max(0, len(text)-telling); at < len(text); at++ {
			if slices.ContainsFunc(forms, func(form string) bool { return strings.HasPrefix(form, text[at:]) }) {
				found = append(found, v.source(at, len(v.text)))
				break
			}
		}
	}
	return found
}

func (v view) inWord(i int) bool {
	if i < 0 || i >= len(v.text) {
		return false
	}
	c := v.text[i]
	return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func commonPrefix(a, b string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

func replace(text string, found []span) string {
	if len(found) == 0 {
		return text
	}
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for i, s := range found {
		if i == 0 || s.start > done {
			out.WriteString(text[done:s.start])
			out.WriteString(Mark)
		}
		done = max(done, s.end)
	}
	return out.String() + text[done:]
}
