package flows

import (
	"encoding/json"
	"strings"
	"unicode"

	"github.com/itchyny/gojq"
)

func asText(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case json.Number:
		return v.String()
	}
	return string(asJSON(value))
}

func asJSON(value any) []byte {
	data, _ := gojq.Marshal(value) // It has no errors.
	return data
}

// shorten gives valid UTF-8 of at most limit bytes.
func shorten(text string, limit int) string {
	const more = "…"
	if text = validUTF8(text); len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(more)], "") + more
}

func validUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == '\u2028' || r == '\u2029' {
			return ' '
		}
		return r
	}, text)
}

// percentEncode writes each byte of the characters that are not kept as %XX.
func percentEncode(text string, keep func(rune) bool) string {
	const hex = "0123456789ABCDEF"
	first := strings.IndexFunc(text, func(r rune) bool { return !keep(r) })
	if first < 0 {
		return text
	}
	out := append(make([]byte, 0, len(text)+16), text[:first]...)
	for character := range strings.SplitSeq(text[first:], "") {
		if strings.ContainsFunc(character, keep) {
			out = append(out, character...)
			continue
		}
		for _, c := range []byte(character) {
			out = append(out, '%', hex[c>>4], hex[c&15])
		}
	}
	return string(out)
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
