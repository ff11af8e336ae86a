package flows

import (
	"fmt"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// One instruction of gojq can allocate gigabytes or run for minutes, as in
// "x" * 1e9, and nothing can interrupt it. So each operation whose cost depends on
// its values is rewritten to charge the meter first.

// prelude holds what rewritten queries call. _charge passes its input on as it is,
// which keeps it usable in paths.
const prelude = `
def header($name): _header($_ev; $name);
def xpath($path): _xpath($_ev; $path) | _charge($_ev; "copy"; .; null);
def response_xpath($path): _response_xpath($_ev; $path) | _charge($_ev; "copy"; .; null);
def _whole: _charge($_ev; "whole"; .; null);
def _copy: _charge($_ev; "copy"; .; null);
def _encode: _charge($_ev; "encode"; .; null);
def _item: _charge($_ev; "item"; null; null);
def _object: _charge($_ev; "object"; .; null);
def _each: _charge($_ev; "each"; .; null);
def _frame: _charge($_ev; "frame"; null; null);
def _paths(p): _charge($_ev; "paths"; .; [path(p)]);
`

var (
	// operatorCosts names the entry of costs for each operator that has one.
	operatorCosts = map[gojq.Operator]string{
		gojq.OpAdd: "add", gojq.OpSub: "subtract", gojq.OpMul: "multiply", gojq.OpDiv: "divide", gojq.OpMod: "divide",
		gojq.OpEq: "compare", gojq.OpNe: "compare", gojq.OpLt: "compare", gojq.OpLe: "compare", gojq.OpGt: "compare", gojq.OpGe: "compare",
	}
	updateOperators = map[gojq.Operator]gojq.Operator{
		gojq.OpUpdateAdd: gojq.OpAdd, gojq.OpUpdateSub: gojq.OpSub, gojq.OpUpdateMul: gojq.OpMul,
		gojq.OpUpdateDiv: gojq.OpDiv, gojq.OpUpdateMod: gojq.OpMod,
	}

	// freeFunctions cost no more than their steps, or only what their arguments do.
	freeFunctions = strings.Fields(`header xpath response_xpath empty not select type has in first last nth limit
		skip isempty path getpath range now values nulls booleans numbers strings arrays objects iterables scalars`)
	// loopFunctions nest a call for each value that their arguments give.
	loopFunctions = strings.Fields("recurse while until repeat")

	// functionCharges holds the charges of the functions whose result or work can
	// far exceed their input. a, b and c are the arguments, and $a is a's value.
	functionCharges = map[string]string{
		"length/0":     `"length"; .; null`,
		"tojson/0":     `"encode"; .; null`,
		"tostring/0":   `"encode"; .; null`,
		"format/1":     `"encode"; .; null`,
		"error/0":      `"encode"; .; null`,
		"error/1":      `"encode"; $a; null`,
		"join/1":       `"join"; .; $a`,
		"transpose/0":  `"transpose"; .; null`,
		"tonumber/0":   `"number"; .; null`,
		"explode/0":    `"pieces"; .; ""`,
		"split/1":      `"pieces"; .; $a`,
		"fromjson/0":   `"parse"; .; null`,
		"contains/1":   `"search"; .; $a`,
		"inside/1":     `"search"; $a; .`,
		"indices/1":    `"positions"; .; $a`,
		"index/1":      `"positions"; .; $a`,
		"rindex/1":     `"positions"; .; $a`,
		"setpath/2":    `"paths"; .; [$a]`,
		"pick/1":       `"paths"; null; [path(a)]`,
		"fromstream/1": `"paths"; null; [a | .[0]]`,
		"test/1":       `"matches"; .; [$a] | flatten(1)[:1]`,
		"test/2":       `"matches"; .; [$a]`,
		"sub/2":        `"matches"; .; [$a]`,
		"match/1":      `"matches"; .; [$a] | flatten(1)`,
		"match/2":      `"matches"; .; [$a, b]`,
		"capture/1":    `"matches"; .; [$a] | flatten(1)`,
		"capture/2":    `"matches"; .; [$a, b]`,
		"sub/3":        `"matches"; .; [$a, c]`,
		"scan/1":       `"matches"; .; [$a, "g"]`,
		"scan/2":       `"matches"; .; [$a, "g" + b]`,
		"split/2":      `"matches"; .; [$a, "g" + b]`,
		"splits/1":     `"matches"; .; [$a, "g"]`,
		"splits/2":     `"matches"; .; [$a, "g" + b]`,
		"gsub/2":       `"matches"; .; [$a, "g"]`,
		"gsub/3":       `"matches"; .; [$a, "g" + c]`,
	}
)

// charger gathers the definitions that a rewritten query needs.
type charger struct {
	definitions []string
}

func addCharges(query *gojq.Query) {
	var c charger
	walk(query, func(f *gojq.FuncDef) {
		f.Body = &gojq.Query{Term: new(pipe(call("_frame"), f.Body))}
	})
	walk(query, c.function)
	walk(query, chargeTerm)
	walk(query, chargeInterpolation)
	walk(query, c.operator)
	parsed, err := gojq.Parse(prelude + strings.Join(c.definitions, "\n") + ".")
	if err != nil {
		panic(err) // The definitions are ours, around names that gojq has parsed.
	}
	*query = gojq.Query{FuncDefs: parsed.FuncDefs, Term: &gojq.Term{Type: gojq.TermTypeQuery, Query: new(*query)}}
}

func (c *charger) define(format string, args ...any) {
	if definition := fmt.Sprintf(format, args...); !slices.Contains(c.definitions, definition) {
		c.definitions = append(c.definitions, definition)
	}
}

// function hides a builtin behind one of the same name that charges for its input,
// arguments and results. The expression's own definitions hide that one in turn.
func (c *charger) function(f *gojq.Func) {
	if strings.ContainsAny(f.Name[:1], "_$") || slices.Contains(freeFunctions, f.Name) || !isBuiltin(f) {
		return
	}
	before, argument, after := "_whole", "_whole", "_whole"
	if slices.Contains(loopFunctions, f.Name) {
		before, argument, after = ".", "_frame", "."
	}
	names := []string{"a", "b", "c", "d"}[:len(f.Args)]
	args := make([]string, len(names))
	for i, name := range names {
		args[i] = name + " | " + argument
	}
	if special, has := functionCharges[signature(f)]; has {
		if before = "_charge($_ev; " + special + ")"; strings.Contains(special, "$a") {
			before, args[0] = "a as $a | "+before, "$a | _whole"
		}
	}
	c.define("def _call_%[1]s%[2]s: %[1]s%[2]s; def %[1]s%[2]s: %[3]s | _call_%[1]s%[4]s | %[5]s;",
		f.Name, parenthesized(names), before, parenthesized(args), after)
}

func parenthesized(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return "(" + strings.Join(args, "; ") + ")"
}

func isBuiltin(f *gojq.Func) bool {
	_, err := gojq.Compile(call(f.Name, slices.Repeat([]*gojq.Query{call("empty")}, len(f.Args))...))
	return err == nil
}

// operator leaves alone a comparison with a literal, which ends with the literal.
func (c *charger) operator(q *gojq.Query) {
	cost, op := operatorCosts[q.Op], q.Op
	name := fmt.Sprintf("_operator%d", op)
	switch plain, updates := updateOperators[op]; {
	case updates:
		c.define("def %s(l; r): r as $r | _paths(l) | l |= (_charge($_ev; %q; .; $r) | . %s $r);", name, operatorCosts[plain], plain)
	case isAssignment(op):
		c.define("def %s(l; r): _paths(l) | l %s r;", name, op)
	case cost == "" || cost == "compare" && (isLiteral(q.Left) || isLiteral(q.Right)):
		return
	default:
		c.define("def %s(l; r): r as $r | l as $l | _charge($_ev; %q; $l; $r) | $l %s $r;", name, cost, op)
	}
	*q = gojq.Query{FuncDefs: q.FuncDefs, Term: call(name, q.Left, q.Right).Term}
}

func isLiteral(q *gojq.Query) bool {
	scalars := []gojq.TermType{gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber, gojq.TermTypeString}
	return q.Term != nil && slices.Contains(scalars, q.Term.Type) && (q.Term.Str == nil || q.Term.Str.Queries == nil)
}

// chargeTerm charges for what a term builds, and for each .[], which copies the
// list of members.
func chargeTerm(t *gojq.Term) {
	suffixes := t.SuffixList
	t.SuffixList = nil
	switch {
	case t.Type == gojq.TermTypeRecurse:
		*t = pipe(call("_whole"), &gojq.Query{Term: new(*t)})
	case t.Type == gojq.TermTypeFormat && t.Str == nil:
		*t = pipe(call("_encode"), &gojq.Query{Term: new(*t)})
	case t.Type == gojq.TermTypeObject:
		*t = pipe(&gojq.Query{Term: new(*t)}, call("_object"))
	case t.Type == gojq.TermTypeArray && t.Array.Query != nil:
		t.Array.Query = &gojq.Query{Term: new(pipe(t.Array.Query, call("_item")))}
	case t.Str != nil && t.Str.Queries != nil:
		*t = pipe(&gojq.Query{Term: new(*t)}, call("_copy"))
	}
	for _, suffix := range suffixes {
		if suffix.Iter {
			*t = pipe(&gojq.Query{Term: new(*t)}, call("_each"))
		}
		t.SuffixList = append(t.SuffixList, suffix)
	}
}

func chargeInterpolation(s *gojq.String) {
	for _, part := range s.Queries {
		if part.Term.Str == nil {
			*part = gojq.Query{Term: new(pipe(new(*part), call("_encode")))}
		}
	}
}
