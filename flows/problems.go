package flows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxProblems bounds a report; past it the file is not a flow file at all.
const maxProblems = 200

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
