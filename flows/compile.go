package flows

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/itchyny/gojq"
)

const (
	maxSource = 16 << 10
	// evaluationVariable carries the evaluation to the functions written in Go.
	evaluationVariable = "$_ev"
)

// compile turns source into a program in four passes: vet refuses what is not
// allowed, the input's fields become calls that read them on demand, every costly
// operation gets a charge before it, and gojq compiles the result.
func compile(source string, sees sight, namespaces map[string]string) (*program, error) {
	query, err := parseExpression(source)
	if err != nil {
		return nil, err
	}
	p := newProgram(sees, namespaces)
	p.query, p.namesBody = query, strings.Contains(source, "body")
	if err := p.vet(); err != nil {
		return nil, err
	}
	if err := p.readOnDemand(); err != nil {
		return nil, err
	}
	if p.direct = p.shortcut(); p.direct != nil {
		return p, nil
	}
	addCharges(query)
	return p, p.generate()
}

func parseExpression(source string) (*gojq.Query, error) {
	if len(source) > maxSource {
		return nil, fmt.Errorf("is longer than %d bytes", maxSource)
	}
	query, err := gojq.Parse(source)
	switch {
	case err != nil:
		return nil, fmt.Errorf("is not valid jq: %w", err)
	case query.Meta != nil || len(query.Imports) > 0:
		return nil, errors.New("cannot use modules; write the functions into it")
	case query.Term == nil && query.Left == nil:
		return nil, errors.New("is empty; write jq, such as .body.id")
	}
	return query, nil
}

func literalArgument(f *gojq.Func) (string, bool) {
	if len(f.Args) == 0 {
		return "", false
	}
	t := f.Args[0].Term
	if t == nil || t.Type != gojq.TermTypeString || t.Str.Queries != nil || len(t.SuffixList) > 0 {
		return "", false
	}
	return t.Str.Str, true
}

// shortcut recognises the two commonest expressions, once fields are calls.
func (p *program) shortcut() func(*evaluation) any {
	t := p.query.Term
	if t == nil || t.Type != gojq.TermTypeFunc || len(t.SuffixList) > 0 {
		return nil
	}
	if t.Func.Name == "_field" && len(p.fields[0]) > 0 {
		return func(ev *evaluation) any { return ev.field(p.fields[0]) }
	}
	if name, isLiteral := literalArgument(t.Func); isLiteral && t.Func.Name == "header" && len(t.Func.Args) == 1 {
		return func(ev *evaluation) any { return headerOrNull(ev.scope.Header, name) }
	}
	return nil
}

// walk visits each node of one type in a query, children first, so that visit
// may replace the node that it is given.
func walk[T any](query *gojq.Query, visit func(*T)) {
	var descend func(v reflect.Value)
	descend = func(v reflect.Value) {
		switch {
		case v.Kind() == reflect.Slice:
			for i := range v.Len() {
				descend(v.Index(i))
			}
		case v.Kind() == reflect.Pointer && !v.IsNil():
			for i := range v.Elem().NumField() {
				descend(v.Elem().Field(i))
			}
			if node, wanted := v.Interface().(*T); wanted {
				visit(node)
			}
		}
	}
	descend(reflect.ValueOf(query))
}

func call(name string, args ...*gojq.Query) *gojq.Query {
	return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: args}}}
}

// pipe gives the term (left | right).
func pipe(left, right *gojq.Query) gojq.Term {
	return gojq.Term{Type: gojq.TermTypeQuery, Query: &gojq.Query{Left: left, Op: gojq.OpPipe, Right: right}}
}
