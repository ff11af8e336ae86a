package flows

import (
	"regexp"
	"strings"
)

var jqLiteral = regexp.MustCompile(`^(-?\d+(\.\d+)?|true|false|null)$`)

// nesting follows jq source just far enough to know what is open at a point.
type nesting struct {
	// open holds brackets, and " for a string and # for a comment.
	open    []byte
	escaped bool
}

func (n *nesting) inside() byte {
	if len(n.open) == 0 {
		return 0
	}
	return n.open[len(n.open)-1]
}

func (n *nesting) read(c byte) {
	switch in := n.inside(); {
	case n.escaped:
		if n.escaped = false; c == '(' {
			n.open = append(n.open, c)
		}
	case in == '"' && c == '\\':
		n.escaped = true
	case in == '"' && c == '"', in == '#' && c == '\n', in == '(' && c == ')', in == '{' && c == '}':
		n.open = n.open[:len(n.open)-1]
	case in != '"' && in != '#' && strings.IndexByte(`"#({`, c) >= 0:
		n.open = append(n.open, c)
	}
}

// jq gives an expression's source. A value from the environment never becomes
// code: inside a string it is part of that string, and elsewhere it is a number,
// true, false, null or else a string.
func (p pieces) jq() string {
	var b strings.Builder
	var n nesting
	for _, piece := range p {
		text := piece.text
		if piece.variable != "" {
			text = n.quote(text)
		}
		for i := range len(text) {
			n.read(text[i])
		}
		b.WriteString(text)
	}
	return b.String()
}

func (n *nesting) quote(value string) string {
	quoted := string(asJSON(value))
	switch {
	case n.escaped:
		return `\` + quoted[1:len(quoted)-1] // The backslash before it stays a backslash.
	case n.inside() == '"':
		return quoted[1 : len(quoted)-1]
	case jqLiteral.MatchString(value):
		return value
	}
	return quoted
}
