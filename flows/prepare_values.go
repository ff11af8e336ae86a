package flows

import (
	"cmp"
	"errors"
	"strings"
	"time"
)

const maxDuration = 366 * day

// word reads one of choices in any letter case. The first is the default.
func word[T ~string](p *preparation, key string, given T, choices ...T) T {
	words := make([]string, len(choices))
	for i, choice := range choices {
		if given == "" || strings.EqualFold(string(given), string(choice)) {
			return choice
		}
		words[i] = string(choice)
	}
	p.add(key, "%q is not a choice here; %s", given, suggest(string(given), words))
	return given
}

// count checks a number for which zero is the default.
func (p *preparation) count(key string, given, fallback, most int) int {
	if given < 0 || given > most {
		p.add(key, "%d is out of range; use a number from 1 to %d", given, most)
	}
	return cmp.Or(given, fallback)
}

// duration checks a duration for which zero is the default.
func (p *preparation) duration(key string, given, fallback time.Duration) time.Duration {
	if given != 0 && (given < time.Millisecond || given > maxDuration) {
		p.add(key, "%s is out of range; use a duration from 1ms to %s", FormatDuration(given), FormatDuration(maxDuration))
	}
	return cmp.Or(given, fallback)
}

func (p *preparation) rate(key string, given Rate) {
	if given != (Rate{}) && (given.Count < 1 || given.Count > 1e9 || given.Per < time.Millisecond || given.Per > maxDuration) {
		p.add(key, "%s is out of range; use a count from 1 to 1000000000 in a period from 1ms to %s", given, FormatDuration(maxDuration))
	}
}

func (p *preparation) require(key string, present bool, advice string) {
	if !present {
		p.add(key, "is missing; %s", advice)
	}
}

// expr compiles an expression that may read what sight allows.
func (p *preparation) expr(key string, e *Expr, sees sight) *Expr {
	if e == nil {
		return nil
	}
	compiled, err := compile(e.source.jq(), sees, p.Namespaces)
	if err != nil {
		problem := err.Error()
		for _, value := range e.source.fromEnvironment() {
			if value != "" && strings.Contains(problem, strings.Trim(string(asJSON(value)), `"`)) {
				problem = "is not valid with what its variables hold; inside quotes a variable is text, and outside them one whole value"
			}
		}
		p.add(key, "%v", e.failure(errors.New(problem)))
	}
	return &Expr{source: e.source, program: compiled}
}

// template compiles a template. It gives nil for one that cannot be split.
func (p *preparation) template(key string, given *Template, sees sight) *Template {
	if given == nil {
		return nil
	}
	t, err := splitTemplate(given.source)
	if err != nil {
		p.add(key, "%v", err)
		return nil
	}
	for i, e := range t.exprs {
		t.exprs[i] = p.expr(key, e, sees)
	}
	t.namespace = p.namespace
	return t
}
