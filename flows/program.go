package flows

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/itchyny/gojq"
)

// runsPerCompile is how long a program with computed patterns keeps its code.
// gojq caches every pattern there, so messages could grow it without end.
const runsPerCompile = 256

var (
	errNoResult    = errors.New("gave no result; it must give exactly one, so add // null or a default")
	errManyResults = errors.New("gave several results; it must give exactly one, so collect them in [ ]")
)

// program is a compiled expression.
type program struct {
	sees       sight
	namespaces map[string]string
	// fields are the paths that the expression reads from its input. The empty
	// path is the whole input.
	fields    [][]string
	namesBody bool
	// direct is set for a lone field or header, which needs no jq at all.
	direct func(*evaluation) any

	query            *gojq.Query
	code             atomic.Pointer[gojq.Code]
	computesPatterns bool
	runs             atomic.Uint32
	turns            chan struct{}
}

// isSubject reports whether the expression is .subject and nothing else.
func (e *Expr) isSubject() bool {
	p := e.program
	return p != nil && p.direct != nil && len(p.fields) == 1 && slices.Equal(p.fields[0], []string{"subject"})
}

func (p *program) run(ev *evaluation) (any, error) {
	ev.start(p.turns)
	if p.direct != nil {
		value := p.direct(ev)
		if err, failed := value.(error); failed {
			return nil, err
		}
		return value, nil
	}
	if p.computesPatterns && p.runs.Add(1)%runsPerCompile == 0 {
		if err := p.generate(); err != nil {
			return nil, err
		}
	}
	return p.interpret(ev)
}

func (p *program) interpret(ev *evaluation) (value any, err error) {
	clear(ev.fields)
	ev.fields = slices.Grow(ev.fields[:0], len(p.fields))[:len(p.fields)]
	// On a large payload even a few steps can be slow, so the clock starts sooner.
	ev.spend(0, min(len(ev.scope.Data), lightWork-workPerCheck))
	defer func() {
		if cause := recover(); cause != nil {
			value, err = nil, fmt.Errorf("%v", cause)
		}
		if ev.err != nil {
			value, err = nil, ev.err
		}
	}()
	if value, err = onlyResult(p.code.Load().RunWithContext(&ev.meter, nil, ev)); err == nil {
		// Parts of a value can be shared, so that writing it out takes far more
		// than building it did.
		ev.spend(0, encodedSize(value, ev.left()))
	}
	return value, err
}

func onlyResult(results gojq.Iter) (any, error) {
	value, found := results.Next()
	if !found {
		return nil, errNoResult
	}
	if err, failed := value.(error); failed {
		return nil, err
	}
	second, found := results.Next()
	if err, failed := second.(error); failed {
		return nil, err
	}
	if found {
		return nil, errManyResults
	}
	return value, nil
}

// generate compiles the rewritten query. gojq gives it no environment, input or
// modules unless asked to.
func (p *program) generate() error {
	code, err := gojq.Compile(p.query,
		gojq.WithVariables([]string{evaluationVariable}),
		native("_field", 1, p.field),
		native("_header", 1, header),
		native("_xpath", 1, func(ev *evaluation, _ any, args []any) any {
			ev.scope.xml = ev.parsedXML(ev.scope.Data, ev.scope.xml)
			return ev.xpath(ev.scope.xml, args[0], p.namespaces)
		}),
		native("_response_xpath", 1, func(ev *evaluation, _ any, args []any) any {
			ev.replyXML = ev.parsedXML(ev.response.Data, ev.replyXML)
			return ev.xpath(ev.replyXML, args[0], p.namespaces)
		}),
		native("_charge", 3, charge),
	)
	if err == nil {
		p.code.Store(code)
	}
	return err
}

// native declares a jq function whose first argument is the evaluation.
func native(name string, arity int, f func(ev *evaluation, input any, args []any) any) gojq.CompilerOption {
	return gojq.WithFunction(name, arity+1, arity+1, func(input any, args []any) any {
		ev, _ := args[0].(*evaluation)
		return f(ev, input, args[1:])
	})
}

func (p *program) field(ev *evaluation, _ any, args []any) any {
	i, _ := gojq.ToInt(args[0])
	if ev.fields[i] != nil {
		return ev.fields[i]
	}
	if path := p.fields[i]; len(path) > 0 {
		ev.fields[i] = ev.field(path)
	} else {
		ev.fields[i] = ev.root(p.sees, p.namesBody)
	}
	return ev.fields[i]
}

func header(ev *evaluation, _ any, args []any) any {
	name, isText := args[0].(string)
	if !isText {
		return errors.New(`header needs a name as text, such as header("X-Tenant")`)
	}
	return headerOrNull(ev.scope.Header, name)
}

func newProgram(sees sight, namespaces map[string]string) *program {
	return &program{sees: sees, namespaces: namespaces, turns: make(chan struct{}, runtime.GOMAXPROCS(0))}
}
