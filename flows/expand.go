package flows

import (
	"fmt"
	"regexp"
	"strings"
)

// maxDefaultDepth bounds defaults within defaults.
const maxDefaultDepth = 8

// piece is a stretch of a value, from the file or from one variable.
type piece struct {
	text string
	// variable is set if the text is from the environment. Such text is never
	// read as syntax.
	variable string
}

// pieces is a value of the flow file after expansion.
type pieces []piece

// lookup reads an environment variable, as os.LookupEnv does.
type lookup func(name string) (string, bool)

var referenceStart = regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*)(\}|:-)`)

// expand replaces ${NAME} and ${NAME:-default}. Any other $ is text. There is an
// error for each reference that has no value.
func expand(text string, env lookup) (pieces, []error) {
	x := expansion{env: env}
	x.scan(text, 0)
	return x.pieces, x.problems
}

type expansion struct {
	env      lookup
	pieces   pieces
	problems []error
	// literal gathers file text, so that syntax can span the edge of a default.
	literal strings.Builder
}

func (x *expansion) scan(text string, depth int) {
	for m := referenceStart.FindStringSubmatchIndex(text); m != nil; m = referenceStart.FindStringSubmatchIndex(text) {
		x.literal.WriteString(text[:m[0]])
		name, hasDefault := text[m[2]:m[3]], text[m[4]] == ':'
		text = text[m[1]:]
		if !hasDefault {
			x.required(name)
			continue
		}
		end := closingBrace(text)
		if end < 0 || depth == maxDefaultDepth {
			x.problems = append(x.problems, fmt.Errorf("the default of ${%s} lacks its closing }, or nests more than %d deep", name, maxDefaultDepth))
			return
		}
		if value, _ := x.env(name); value != "" {
			x.add(name, value)
		} else {
			x.scan(text[:end], depth+1)
		}
		text = text[end+1:]
	}
	x.literal.WriteString(text)
	if depth == 0 {
		x.flush()
	}
}

func (x *expansion) required(name string) {
	value, set := x.env(name)
	if !set {
		x.problems = append(x.problems, fmt.Errorf("the variable %[1]s is not set; set it, or give a default with ${%[1]s:-value}", name))
	}
	x.add(name, value)
}

func (x *expansion) add(name, value string) {
	x.flush()
	x.pieces = append(x.pieces, piece{text: value, variable: name})
}

func (x *expansion) flush() {
	if x.literal.Len() > 0 {
		x.pieces = append(x.pieces, piece{text: x.literal.String()})
		x.literal.Reset()
	}
}

// closingBrace finds the first } that no { in the text has opened.
func closingBrace(text string) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return -1
}

// text is the value itself.
func (p pieces) text() string {
	var b strings.Builder
	for _, piece := range p {
		b.WriteString(piece.text)
	}
	return b.String()
}

// written is the value with variables in place of what they hold.
func (p pieces) written() string {
	var b strings.Builder
	for _, piece := range p {
		if piece.variable != "" {
			piece.text = "${" + piece.variable + "}"
		}
		b.WriteString(piece.text)
	}
	return b.String()
}

// fromEnvironment lists what the variables hold.
func (p pieces) fromEnvironment() []string {
	var values []string
	for _, piece := range p {
		if piece.variable != "" {
			values = append(values, strings.TrimSpace(piece.text))
		}
	}
	return values
}
