package flows

import (
	"errors"
	"strings"
)

// hole stands for an expression in a template's outline.
const hole = "\x00"

// Template is text with jq expressions in {{ }}. Once prepared it is safe for
// concurrent use.
type Template struct {
	source pieces
	// texts surround exprs, so a prepared template has one more of them.
	texts []string
	exprs []*Expr
	// namespace is what a rendered subject must stay out of.
	namespace string
}

// Text makes a Template for a Config that is built from structs. Prepare
// compiles it.
func Text(source string) *Template { return &Template{source: pieces{{text: source}}} }

// String gives the source, with variables in place of their values. A URL's user
// and query stay in it: to show one, use Receiver.Target.
func (t *Template) String() string {
	if t == nil {
		return ""
	}
	return t.source.written()
}

// Static gives the text of a prepared template that has no expression.
func (t *Template) Static() (string, bool) {
	if len(t.texts) != 1 {
		return "", false
	}
	return t.texts[0], true
}

// Outline gives the text of a prepared template with filler for each expression.
// The scheme and host of a URL are those of its outline.
func (t *Template) Outline(filler string) string { return strings.Join(t.texts, filler) }

func (t *Template) outline() string { return t.Outline(hole) }

// splitTemplate finds the expressions, which it leaves to be compiled. Only the
// file's own text can open or close one.
func splitTemplate(source pieces) (*Template, error) {
	s := splitter{Template: &Template{source: source, texts: []string{""}}}
	for _, p := range source {
		switch {
		case strings.Contains(p.text, hole):
			return nil, errors.New("holds a zero byte; remove it")
		case p.variable == "":
			s.read(p.text)
		case s.open == nil:
			s.texts[len(s.texts)-1] += p.text
		default:
			s.open.source = append(s.open.source, p)
			s.nesting.escaped = false
		}
	}
	if s.open != nil {
		return nil, errors.New(`has a {{ that is not closed; end the expression with }}, or write {{ "{{" }} for the braces themselves`)
	}
	return s.Template, nil
}

type splitter struct {
	*Template
	// open is the expression being read.
	open    *Expr
	nesting nesting
}

func (s *splitter) read(text string) {
	for text != "" {
		if s.open != nil {
			text = s.readExpression(text)
			continue
		}
		literal, rest, opens := strings.Cut(text, "{{")
		s.texts[len(s.texts)-1] += literal
		if text = rest; opens {
			s.open = &Expr{}
		}
	}
}

func (s *splitter) readExpression(text string) (rest string) {
	for i := range len(text) {
		if s.nesting.inside() == 0 && strings.HasPrefix(text[i:], "}}") {
			s.open.source = append(s.open.source, piece{text: text[:i]})
			s.exprs, s.texts, s.open = append(s.exprs, s.open), append(s.texts, ""), nil
			return text[i+2:]
		}
		s.nesting.read(text[i])
	}
	s.open.source = append(s.open.source, piece{text: text})
	return ""
}
