package redact

import (
	"encoding/hex"
	"html"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// view is a text with some escapes undone, which knows where its bytes came from.
type view struct {
	text string
	// origins has an offset in the original for each byte and for the end. It is
	// nil in the original itself.
	origins []int32
}

func (v view) origin(i int) int32 {
	if v.origins == nil {
		return int32(i)
	}
	return v.origins[i]
}

func (v view) source(start, end int) span {
	return span{int(v.origin(start)), int(v.origin(end))}
}

// unescaped undoes one level of URL, JSON and XML escapes.
func (v view) unescaped() (next view, changed bool) {
	if !strings.ContainsAny(v.text, `%\&`) {
		return v, false
	}
	text := make([]byte, 0, len(v.text))
	origins := make([]int32, 0, len(v.text)+1)
	for i := 0; i < len(v.text); {
		plain, width := unescapeOne(v.text[i:])
		text = append(text, plain...)
		for range len(plain) {
			origins = append(origins, v.origin(i))
		}
		changed = changed || width > 1
		i += width
	}
	return view{string(text), append(origins, v.origin(len(v.text)))}, changed
}

// unescapeOne reads the escape that s starts with, or else its first byte.
func unescapeOne(s string) (plain string, width int) {
	switch s[0] {
	case '%':
		plain, width = percent(s)
	case '\\':
		plain, width = backslash(s)
	case '&':
		plain, width = entity(s)
	}
	if width == 0 {
		return s[:1], 1
	}
	return plain, width
}

func percent(s string) (string, int) {
	b, _ := hex.DecodeString(s[1:min(len(s), 3)])
	return string(b), 3 * len(b)
}

func backslash(s string) (string, int) {
	if len(s) > 1 && strings.ContainsRune(`/'"`, rune(s[1])) {
		return s[1:2], 2
	}
	if pair := utf16.DecodeRune(codeUnit(s), codeUnit(s[min(len(s), 6):])); pair != utf8.RuneError {
		return string(pair), 12
	}
	r, _, rest, err := strconv.UnquoteChar(s, 0)
	switch {
	case err != nil:
		return "", 0
	case s[1] == 'x':
		return string([]byte{byte(r)}), len(s) - len(rest)
	default:
		return string(r), len(s) - len(rest)
	}
}

// codeUnit reads \uXXXX, or gives zero.
func codeUnit(s string) rune {
	if len(s) < 6 || !strings.HasPrefix(s, `\u`) {
		return 0
	}
	unit, _ := strconv.ParseUint(s[2:6], 16, 16)
	return rune(unit)
}

func entity(s string) (string, int) {
	width := strings.IndexByte(s[:min(len(s), len("&#x10FFFF;"))], ';') + 1
	if width == 0 || strings.Contains(s[1:width], "&") {
		return "", 0
	}
	if plain := html.UnescapeString(s[:width]); plain != s[:width] {
		return plain, width
	}
	return "", 0
}

var halfEscape = regexp.MustCompile(`(%[[:xdigit:]]?|(\\u[dD][[:xdigit:]]{3})?(\\([uUx][[:xdigit:]]{0,7})?)?|&#?[[:alnum:]]{0,7})$`)

func trimHalfEscape(text string) string {
	tail := text[max(0, len(text)-12):]
	return strings.TrimSuffix(text, halfEscape.FindString(tail))
}
