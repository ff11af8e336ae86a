package flows

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
)

// inputFree lists the functions that pass their input to their arguments and do
// not look at it themselves, as name/arity.
var inputFree = strings.Fields(`header/1 xpath/1 response_xpath/1 empty/0 now/0 error/1
	range/1 range/2 range/3 first/1 last/1 limit/2 isempty/1 add/1`)

// readOnDemand rewrites the parts of a query that see the message itself, so that
// .body.id becomes a call that reads just that. A part that might use the message
// as a whole is given all of it first. The query then runs on null.
func (p *program) readOnDemand() error {
	r := fieldReader{program: p}
	r.query(p.query)
	return r.err
}

type fieldReader struct {
	*program
	err error
}

func (r *fieldReader) query(queries ...*gojq.Query) {
	for _, q := range queries {
		switch {
		case q == nil:
		case len(q.FuncDefs) > 0 || isAssignment(q.Op):
			*q = gojq.Query{Term: new(pipe(r.read(nil), new(*q)))}
		case q.Term != nil:
			r.term(q.Term)
		case q.Op == gojq.OpPipe && len(q.Patterns) == 0:
			r.query(q.Left)
		default:
			r.query(q.Left, q.Right)
		}
	}
}

func isAssignment(op gojq.Operator) bool {
	_, updates := updateOperators[op]
	return updates || op == gojq.OpAssign || op == gojq.OpModify || op == gojq.OpUpdateAlt
}

func (r *fieldReader) term(t *gojq.Term) {
	if !r.head(t) {
		*t = pipe(r.read(nil), &gojq.Query{Term: new(*t)})
		return
	}
	for _, suffix := range t.SuffixList {
		if index := suffix.Index; index != nil {
			r.query(index.Start, index.End)
			r.text(index.Str)
		}
	}
}

// head rewrites a term apart from its suffixes, or reports that it cannot.
func (r *fieldReader) head(t *gojq.Term) bool {
	switch t.Type {
	case gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber:
	case gojq.TermTypeIndex:
		return r.path(t)
	case gojq.TermTypeFunc:
		if t.Func.Name[0] != '$' && !slices.Contains(inputFree, signature(t.Func)) {
			return false
		}
		r.query(t.Func.Args...)
	case gojq.TermTypeString, gojq.TermTypeFormat:
		r.text(t.Str)
		return t.Str != nil
	case gojq.TermTypeObject:
		return r.object(t.Object)
	case gojq.TermTypeArray:
		r.query(t.Array.Query)
	case gojq.TermTypeUnary:
		r.term(t.Unary.Term)
	case gojq.TermTypeIf:
		r.condition(t.If)
	case gojq.TermTypeTry:
		r.query(t.Try.Body)
	case gojq.TermTypeReduce:
		r.query(t.Reduce.Query, t.Reduce.Start)
	case gojq.TermTypeForeach:
		r.query(t.Foreach.Query, t.Foreach.Start)
	case gojq.TermTypeQuery:
		r.query(t.Query)
	default:
		return false
	}
	return true
}

func signature(f *gojq.Func) string { return f.Name + "/" + strconv.Itoa(len(f.Args)) }

func (r *fieldReader) text(s *gojq.String) {
	if s != nil {
		r.query(s.Queries...)
	}
}

func (r *fieldReader) condition(c *gojq.If) {
	if c.Else == nil {
		c.Else = &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeIdentity}}
	}
	r.query(c.Cond, c.Then, c.Else)
	for _, branch := range c.Elif {
		r.query(branch.Cond, branch.Then)
	}
}

func (r *fieldReader) object(o *gojq.Object) bool {
	if slices.ContainsFunc(o.KeyVals, func(m *gojq.ObjectKeyVal) bool { return m.Val == nil && m.Key == "" }) {
		return false
	}
	for _, member := range o.KeyVals {
		if member.Val == nil && member.Key[0] != '$' { // {id} is short for {id: .id}.
			member.Val = &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeIndex, Index: &gojq.Index{Name: member.Key}}}
		}
		r.query(member.KeyQuery, member.Val)
		r.text(member.KeyString)
	}
	return true
}

// path replaces the keys that a term begins with.
func (r *fieldReader) path(t *gojq.Term) bool {
	first, named := keyOf(t.Index)
	if !named {
		return false
	}
	path, rest := []string{first}, t.SuffixList
	for ; len(rest) > 0 && hasMembers(path); rest = rest[1:] {
		key, named := keyOf(rest[0].Index)
		if !named {
			break
		}
		path = append(path, key)
	}
	r.checkPath(path)
	*t = *r.read(path).Term
	t.SuffixList = rest
	return true
}

// hasMembers reports whether evaluation.field can go on below a path.
func hasMembers(path []string) bool {
	if path[0] == "response" {
		return len(path) == 1 || path[1] == "body" || path[1] == "headers" && len(path) == 2
	}
	return path[0] == "body"
}

func keyOf(index *gojq.Index) (string, bool) {
	switch {
	case index == nil || index.IsSlice:
		return "", false
	case index.Str != nil:
		return index.Str.Str, index.Str.Queries == nil
	case index.Start != nil:
		return literalArgument(&gojq.Func{Args: []*gojq.Query{index.Start}})
	}
	return index.Name, true
}

// checkPath catches what would be null for every message, such as .orderId.
func (r *fieldReader) checkPath(path []string) {
	name, known := path[0], fieldsInSight[r.sees]
	switch {
	case r.err != nil:
	case !slices.Contains(known, name):
		r.err = fmt.Errorf("there is no .%s here; a field of the payload is .body.%[1]s, and otherwise %s", name, suggest(name, known))
	case name == "response" && len(path) > 1 && !slices.Contains(responseFields, path[1]):
		r.err = fmt.Errorf("there is no .response.%s; %s", path[1], suggest(path[1], responseFields))
	}
}

// read gives the call that reads a field.
func (r *fieldReader) read(path []string) *gojq.Query {
	i := slices.IndexFunc(r.fields, func(known []string) bool { return slices.Equal(known, path) })
	if i < 0 {
		i, r.fields = len(r.fields), append(r.fields, path)
	}
	number := &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeNumber, Number: strconv.Itoa(i)}}
	return call("_field", call(evaluationVariable), number)
}
