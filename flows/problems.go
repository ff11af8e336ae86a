package flows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	// maxProblems bounds a report; past it the file is not a flow file at all.
	maxProblems = 200
	// maxChoices bounds the names that a problem offers.
	maxChoices = 20
)

// Problem is one thing that is wrong with a configuration.
type Problem struct {
	// File and Line are empty for a Config that is built from structs.
	File string
	Line int
	// Key is the path to the value, such as flows.orders.retry.delay.
	Key     string
	Message string
}

func (p Problem) String() string {
	text := p.Message
	if p.Key != "" {
		text = p.Key + ": " + text
	}
	if p.File != "" {
		text = fmt.Sprintf("%s:%d: %s", p.File, p.Line, text)
	}
	return oneLine(text)
}

// Problems is the error of Load and Prepare: all that is wrong, one to a line.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// origin is where a configuration's keys stand in its file.
type origin struct {
	file  string
	lines map[string]int
}

// report gathers problems.
type report struct {
	origin
	// text is the file's lines, while it is being loaded.
	text     []string
	problems Problems
	// unread holds the keys whose values were refused. What would follow from
	// their absence is not a problem of its own.
	unread map[string]bool
}

func (r *report) add(key, format string, args ...any) {
	line := 0
	for k := key; k != ""; k = parentKey(k) {
		if r.unread[k] {
			return
		}
		line = cmp.Or(line, r.lines[k])
	}
	r.addAt(cmp.Or(line, 1), key, fmt.Sprintf(format, args...))
}

func (r *report) addAt(line int, key, message string) {
	p := Problem{Key: shorten(key, maxErrorText), Message: shorten(message, 2*maxErrorText)}
	if r.file != "" {
		p.File, p.Line = r.file, line
		p.Message += r.invisibleCause(line)
	}
	if !r.full() && !slices.Contains(r.problems, p) {
		r.problems = append(r.problems, p)
	}
}

func (r *report) line(number int) string {
	if number < 1 || number > len(r.text) {
		return ""
	}
	return r.text[number-1]
}

// invisibleCause points out what text copied from a web page often holds. YAML
// may only stumble over it on the next line.
func (r *report) invisibleCause(line int) string {
	for _, number := range []int{line, line - 1} {
		if strings.ContainsAny(r.line(number), "\u00a0\u202f\u200b") {
			return fmt.Sprintf(" (line %d holds a no-break or zero-width space; type a plain one)", number)
		}
	}
	return ""
}

func (r *report) full() bool { return len(r.problems) >= maxProblems }

func (r *report) err() error {
	if len(r.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(r.problems, func(a, b Problem) int { return a.Line - b.Line })
	if r.full() {
		r.problems[maxProblems-1].Message += fmt.Sprintf(" (stopped after %d problems)", maxProblems)
	}
	return r.problems
}

func parentKey(key string) string { return key[:max(strings.LastIndexAny(key, ".["), 0)] }

func itemKey(key string, i int) string { return fmt.Sprintf("%s[%d]", key, i) }

// closest gives the choice that word is a likely slip for, or the empty text.
func closest(word string, choices []string) string {
	word = strings.ToLower(shorten(word, maxSourceText))
	best, limit := "", 1+len(word)/4
	if len(word) >= 3 {
		limit = max(limit, 2)
	}
	for _, choice := range choices {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(choice)); d <= limit && d < len(choice) {
			best, limit = choice, d-1
		}
	}
	return best
}

// suggest says what would be right in place of word.
func suggest(word string, choices []string) string {
	if best := closest(word, choices); best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	if len(choices) > maxChoices {
		choices = append(slices.Clone(choices[:maxChoices]), "another")
	}
	return "use " + orList(choices)
}

func orList(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}
