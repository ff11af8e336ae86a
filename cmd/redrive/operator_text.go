package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// terminalWidth is zero for anything but a terminal.
func terminalWidth(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

// acts says whether a terminal would do more with a character than show it.
func acts(r rune) bool {
	return unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// printable spells out, as Go would, control characters and bytes that are not UTF-8.
func printable(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, acts) {
		return text
	}
	var b strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if char := text[:size]; acts(r) || !utf8.ValidString(char) {
			quoted := strconv.QuoteToASCII(char)
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteString(char)
		}
		text = text[size:]
	}
	return b.String()
}

// printableJSON escapes what encoding/json leaves as it is, such as C1 controls.
func printableJSON(line []byte) []byte {
	if !bytes.ContainsFunc(line, acts) {
		return line
	}
	var escaped []byte
	for _, r := range string(line) {
		if acts(r) && utf16.RuneLen(r) == 1 {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}

// cellWidth counts the terminal columns of a printable text.
func cellWidth(text string) int {
	if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return uniseg.StringWidth(text)
	}
	return len(text)
}

// shorten cuts a printable text to a width, and shows that it did.
func shorten(text string, width int) string {
	if cellWidth(text) <= width {
		return text
	}
	end, used := 0, 0
	for g := uniseg.NewGraphemes(text); g.Next() && used+g.Width() < width; {
		_, end = g.Positions()
		used += g.Width()
	}
	return text[:end] + "…"
}

// age says how long ago t was, in its largest unit.
func age(t time.Time) string {
	switch d := max(time.Since(t), 0); {
	case t.IsZero():
		return "-"
	case d < 2*time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return fmt.Sprintf("%dd", d/(24*time.Hour))
	}
}

func entries(n int) string { return plural(n, "entry", "entries") }

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.Itoa(n) + " " + many
}
