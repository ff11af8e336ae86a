package flows

import (
	"fmt"
	"slices"
	"strings"
)

// output is a pattern of the subjects that a flow can publish to.
type output struct {
	pattern string
	how     string
}

func (p *preparation) outputs(f *Flow) []output {
	var all []output
	send := func(verb, name string) {
		if r := p.Receivers[name]; r != nil && r.NATS != nil && r.NATS.subject() != nil {
			t := r.NATS.subject()
			for _, pattern := range t.patterns(f.Subjects) {
				all = append(all, output{pattern, fmt.Sprintf("%s %s on %s", verb, name, t)})
			}
		}
	}
	escalating := append([]string{"_"}, f.To...)
	for _, name := range f.To {
		send("sends to", name)
	}
	for _, n := range f.Notify {
		send("notifies", n.To)
		escalating = append(escalating, n.To)
	}
	escalations := p.namespace + ".escalated." + f.Name
	for _, name := range escalating {
		all = append(all, output{escalations + "." + name + ".*", "escalates on " + escalations + ".>"})
	}
	return all
}

// Pattern gives a NATS pattern for every subject that a prepared template can give.
func (t *Template) Pattern() string {
	tokens := strings.Split(t.patterns([]string{">"})[0], ".")
	for i, token := range tokens {
		if strings.Contains(token, hole) {
			tokens[i] = "*"
		}
	}
	return strings.Join(tokens, ".")
}

// patterns covers all that a subject template can give for messages on subjects.
func (t *Template) patterns(subjects []string) []string {
	if !slices.ContainsFunc(t.exprs, (*Expr).isSubject) {
		return []string{t.outline()}
	}
	patterns := make([]string, len(subjects))
	for i, subject := range subjects {
		pattern := t.texts[0]
		for j, e := range t.exprs {
			if !e.isSubject() {
				pattern += hole + t.texts[j+1]
				continue
			}
			head, endless := strings.CutSuffix(strings.ReplaceAll(subject, "*", hole), ">")
			if pattern += head; endless {
				pattern = pattern[:strings.LastIndex(pattern, ".")+1] + ">"
				break
			}
			pattern += t.texts[j+1]
		}
		patterns[i] = pattern
	}
	return patterns
}

// link says that one flow's output reaches a subject of another.
type link struct {
	from, to *Flow
	how      string
	subject  int
}

func (p *preparation) links(from *Flow, names []string) []link {
	var all []link
	outputs := p.outputs(from)
	for _, name := range names {
		to := p.Flows[name]
		for i, subject := range to.Subjects {
			j := slices.IndexFunc(outputs, func(o output) bool { return p.reaches(o.pattern, to, subject) })
			if j >= 0 {
				all = append(all, link{from, to, outputs[j].how, i})
				break
			}
		}
	}
	return all
}

// reaches knows that only escalations get into their stream, and into no other.
func (p *preparation) reaches(pattern string, to *Flow, subject string) bool {
	handler := to.Stream == p.ownStream("ESCALATIONS") || p.isEscalation(subject)
	return handler == p.isEscalation(pattern) && SubjectsOverlap(pattern, subject)
}

// checkLoops reports each way in which a message can come back to a flow that it
// has passed. A chain of flows is fine.
func (p *preparation) checkLoops() {
	names, done := sortedKeys(p.Flows), map[*Flow]bool{}
	var visit func(f *Flow, path []link)
	visit = func(f *Flow, path []link) {
		if start := slices.IndexFunc(path, func(l link) bool { return l.from == f }); start >= 0 {
			p.reportLoop(path[start:])
			return
		}
		if !done[f] {
			done[f] = true
			for _, l := range p.links(f, names) {
				visit(l.to, append(path, l))
			}
		}
	}
	for _, name := range names {
		visit(p.Flows[name], nil)
	}
}

func (p *preparation) reportLoop(loop []link) {
	steps := make([]string, len(loop))
	for i, l := range loop {
		steps[i] = fmt.Sprintf("%s %s, which %s takes with %q", l.from.Name, l.how, l.to.Name, l.to.Subjects[l.subject])
	}
	last := loop[len(loop)-1]
	p.add(itemKey("flows."+last.to.Name+".subjects", last.subject), "forms a loop: %s; narrow the subjects, or send elsewhere", strings.Join(steps, ", and "))
}
