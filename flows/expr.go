package flows

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

const (
	maxErrorText  = 512
	maxSourceText = 120
)

var (
	errNull       = errors.New("gave null where a value is needed")
	errUnprepared = errors.New("is not compiled; use the Config that Prepare returns")
)

// Expr is a jq expression over a message. Once prepared it is safe for
// concurrent use.
type Expr struct {
	source  pieces
	program *program
}

// Expression makes an Expr for a Config that is built from structs. Prepare
// compiles it.
func Expression(source string) *Expr { return &Expr{source: pieces{{text: source}}} }

// String gives the source, with variables in place of their values.
func (e *Expr) String() string {
	if e == nil {
		return ""
	}
	return strings.TrimSpace(e.source.written())
}

// Text evaluates the expression to text: a string as it is and anything else as
// JSON, so that 7 equals "7". Null is an error.
func (e *Expr) Text(s *Scope) (string, error) {
	ev := begin(s, s.Lenient)
	defer ev.end()
	return e.text(ev)
}

func (e *Expr) text(ev *evaluation) (string, error) {
	value, err := e.needed(ev)
	if err != nil {
		return "", ev.unlessLenient(err)
	}
	return asText(value), nil
}

// needed is value where null will not do.
func (e *Expr) needed(ev *evaluation) (any, error) {
	value, err := e.value(ev)
	if err == nil && value == nil {
		return nil, e.failure(errNull)
	}
	return value, err
}

func (e *Expr) value(ev *evaluation) (any, error) {
	if e.program == nil {
		return nil, e.failure(errUnprepared)
	}
	value, err := e.program.run(ev)
	if err != nil {
		return nil, e.failure(err)
	}
	return value, nil
}

// failure names the expression. jq's errors can quote a payload of any size.
func (e *Expr) failure(err error) error {
	if text := err.Error(); len(text) > maxErrorText {
		err = errors.New(shorten(text, maxErrorText))
	}
	source := strings.Join(strings.Fields(e.String()), " ")
	return fmt.Errorf("expression `%s`: %w", shorten(source, maxSourceText), err)
}

// choice finds the expression's value among words, in any letter case.
func (e *Expr) choice(value any, words ...string) (int, error) {
	text, _ := value.(string)
	if i := slices.Index(words, strings.ToLower(text)); i >= 0 {
		return i, nil
	}
	return 0, e.failure(fmt.Errorf("gave %s; it must give %s", gojq.Preview(value), orList(words)))
}
