package flows

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

var (
	// unavailable lists what reaches outside the message, or cannot be stopped.
	unavailable = strings.Fields("env $ENV input inputs input_filename input_line_number debug stderr halt halt_error modulemeta jn yn")
	// patternFunctions take a regular expression first; split does with two arguments.
	patternFunctions = strings.Fields("test match capture scan splits split sub gsub")
)

// vet refuses what an expression may not use, and what can never work.
func (p *program) vet() error {
	var problem error
	note := func(err error) {
		if problem == nil {
			problem = err
		}
	}
	walk(p.query, func(f *gojq.Func) { note(p.vetCall(f)) })
	walk(p.query, func(f *gojq.FuncDef) {
		for _, name := range append([]string{f.Name}, f.Args...) {
			note(vetName(name))
		}
	})
	walk(p.query, func(pattern *gojq.Pattern) { note(vetVariable(pattern.Name)) })
	walk(p.query, func(pattern *gojq.PatternObject) { note(vetVariable(pattern.Key)) })
	walk(p.query, func(member *gojq.ObjectKeyVal) { note(vetVariable(member.Key)) })
	return problem
}

func vetVariable(name string) error {
	if strings.HasPrefix(name, "$") {
		return vetName(name)
	}
	return nil
}

func vetName(name string) error {
	if strings.HasPrefix(name, "_") || name == evaluationVariable {
		return fmt.Errorf("the name %s is reserved; use one that does not begin with _", name)
	}
	if slices.Contains(unavailable, name) {
		return fmt.Errorf("%s is not available; an expression sees its message only, and the flow file takes variables as ${NAME}", name)
	}
	return nil
}

func (p *program) vetCall(f *gojq.Func) error {
	literal, isLiteral := literalArgument(f)
	switch {
	case f.Name == "response_xpath" && p.sees != seesResponse:
		return errors.New("response_xpath is for outcome only; use xpath for the message")
	case (f.Name == "xpath" || f.Name == "response_xpath") && isLiteral:
		_, err := compileXPath(literal, p.namespaces)
		return err
	case slices.Contains(patternFunctions, f.Name) && (f.Name != "split" || len(f.Args) == 2):
		p.computesPatterns = p.computesPatterns || !isLiteral
		if _, err := regexp.Compile(literal); err != nil && len(f.Args) == 1 {
			return err
		}
	}
	return vetName(f.Name)
}
