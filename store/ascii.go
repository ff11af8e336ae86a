package store

import (
	"encoding/base64"
	"slices"
	"strconv"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

// line is JSON under construction, in printable ASCII: `nats kv get` shows
// anything else as base64, and no JSON library escapes all that is needed.
// Each field is given as its prefix, such as `,"name":`.
type line []byte

func (l line) number(field string, n int64) line {
	return strconv.AppendInt(append(l, field...), n, 10)
}

func (l line) time(field string, t time.Time) line {
	l = append(append(l, field...), '"')
	return append(t.UTC().AppendFormat(l, time.RFC3339Nano), '"')
}

func (l line) base64(field string, data []byte) line {
	l = append(append(l, field...), '"')
	return append(base64.StdEncoding.AppendEncode(l, data), '"')
}

func (l line) text(field, s string) line { return quote(append(l, field...), s) }

func (l line) optional(field, s string) line {
	if s == "" {
		return l
	}
	return l.text(field, s)
}

// bytes writes data under the first field if it is UTF-8, else under the second.
func (l line) bytes(textField, base64Field string, data []byte) line {
	if utf8.Valid(data) {
		return quote(append(l, textField...), data)
	}
	return l.base64(base64Field, data)
}

func (l line) headers(field string, h map[string][]string) line {
	var few [16]string
	names := few[:0]
	for name := range h {
		names = append(names, name)
	}
	slices.Sort(names)
	l = append(append(l, field...), '{')
	for i, name := range names {
		l = append(l.text(separator(i), name), ":["...)
		for j, value := range h[name] {
			l = l.text(separator(j), value)
		}
		l = append(l, ']')
	}
	return append(l, '}')
}

func separator(index int) string {
	if index == 0 {
		return ""
	}
	return ","
}

var plain = func() (table [256]bool) {
	for c := ' '; c <= '~'; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

// quote appends a JSON string. A byte that is not UTF-8 becomes U+FFFD.
func quote[T string | []byte](l line, s T) line {
	l = append(l, '"')
	start := 0
	for i := 0; i < len(s); {
		if plain[s[i]] {
			i++
			continue
		}
		r, size := rune(s[i]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRuneInString(string(s[i:min(i+utf8.UTFMax, len(s))]))
		}
		l = append(l, s[start:i]...).escape(r)
		i += size
		start = i
	}
	return append(append(l, s[start:]...), '"')
}

func (l line) escape(r rune) line {
	const hex = "0123456789abcdef"
	switch {
	case r == '"', r == '\\':
		return append(l, '\\', byte(r))
	case r == '\n':
		return append(l, `\n`...)
	case r == '\r':
		return append(l, `\r`...)
	case r == '\t':
		return append(l, `\t`...)
	case r > 0xffff:
		high, low := utf16.EncodeRune(r)
		return l.escape(high).escape(low)
	}
	return append(l, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}
