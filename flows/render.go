package flows

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"
)

// place is where a template's text goes.
type place struct {
	name   string
	limit  int
	escape func(e *Expr, value string) string
}

var (
	plainPlace   = place{"text", 1 << 20, func(_ *Expr, v string) string { return validUTF8(v) }}
	headerPlace  = place{"header", 8 << 10, func(_ *Expr, v string) string { return oneLine(v) }}
	urlPlace     = place{"URL", 8 << 10, func(_ *Expr, v string) string { return percentEncode(v, unreservedInURL) }}
	subjectPlace = place{"subject", maxSubject, subjectTokens}
)

// Plain renders the template as text, such as the body of a mail.
func (t *Template) Plain(s *Scope) (string, error) { return t.render(s, s.Lenient, plainPlace) }

// Header renders the template as one line: the value of a header, or the subject
// of a mail. Line breaks and control characters in values become spaces.
func (t *Template) Header(s *Scope) (string, error) {
	text, err := t.render(s, s.Lenient, headerPlace)
	return strings.TrimSpace(text), err
}

// URL renders the template with its values percent-encoded, so that each stays
// in its path segment or query parameter. The result must be sent as it is:
// a client that decodes the path undoes this.
func (t *Template) URL(s *Scope) (string, error) {
	text, err := t.render(s, s.Lenient, urlPlace)
	if err != nil || len(t.exprs) == 0 {
		return text, err
	}
	// Values hold no slash, so the segments are those of the outline.
	outline, _, _ := strings.Cut(t.outline(), "?")
	path, _, _ := strings.Cut(text, "?")
	for written := range strings.SplitSeq(outline, "/") {
		var segment string
		if segment, path, _ = strings.Cut(path, "/"); !strings.Contains(written, hole) {
			continue
		}
		if plain, _ := url.PathUnescape(segment); plain == "." || plain == ".." || plain == "" && !s.Lenient {
			return "", fmt.Errorf("a value makes a segment of the URL's path %q, which would name another resource", plain)
		}
	}
	return text, nil
}

// Subject renders the template as a NATS subject to publish to. Each value stays
// within its token; only {{ .subject }} keeps its dots.
func (t *Template) Subject(s *Scope) (string, error) {
	text, err := t.render(s, s.Lenient, subjectPlace)
	if err != nil || len(t.exprs) == 0 {
		return text, err
	}
	if text == "" || text[0] == '.' || text[len(text)-1] == '.' || strings.Contains(text, "..") {
		return "", fmt.Errorf("an empty value leaves a token of the subject %q empty", text)
	}
	if owner := reservedFor(text, t.namespace); owner != "" {
		return "", fmt.Errorf("a value makes the subject %q, which belongs to %s", text, owner)
	}
	if t.texts[0] == "" && text[0] == '_' {
		return "", fmt.Errorf("a value makes the subject %q begin with _, as reply inboxes do", text)
	}
	return text, nil
}

func (t *Template) render(s *Scope, lenient bool, p place) (string, error) {
	if text, static := t.Static(); static {
		return text, nil
	}
	if t.texts == nil {
		return "", errors.New("the template " + errUnprepared.Error())
	}
	ev := begin(s, lenient)
	defer ev.end()
	text := append(make([]byte, 0, 256), t.texts[0]...)
	for i, e := range t.exprs {
		value, err := e.text(ev)
		if err != nil {
			return "", err
		}
		if lenient {
			// Leave room for the rest, and for three bytes of escape to each.
			value = shorten(value, max(p.limit/4/len(t.exprs), 8))
		}
		if len(value) <= p.limit {
			value = p.escape(e, value)
		}
		if len(text)+len(value)+len(t.texts[i+1]) > p.limit {
			return "", e.failure(fmt.Errorf("makes the %s longer than %d bytes", p.name, p.limit))
		}
		text = append(append(text, value...), t.texts[i+1]...)
	}
	return string(text), nil
}

func subjectTokens(e *Expr, value string) string {
	keepDots := e.isSubject()
	return percentEncode(value, func(r rune) bool {
		return r == '.' && keepDots || !isBlank(r) && r != unicode.ReplacementChar && !strings.ContainsRune(".*>%", r)
	})
}

func unreservedInURL(r rune) bool {
	return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-._~", r))
}
