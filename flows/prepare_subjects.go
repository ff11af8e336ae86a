package flows

import (
	"slices"
	"strings"
)

// maxSubjects bounds a whole file, since each subject is compared with all others.
const maxSubjects = 5000

// subjects checks patterns that one stream or one consumer will hold together.
func (p *preparation) subjects(key string, given []string) []string {
	p.require(key, len(given) > 0, `list the subjects to take, such as ["orders.>"]`)
	if p.subjectCount += len(given); p.subjectCount > maxSubjects {
		p.add(key, "brings the file to more than %d subjects; use wildcards", maxSubjects)
		return nil
	}
	for i, subject := range given {
		if err := checkPattern(strings.ReplaceAll(subject, hole, " ")); err != nil {
			p.add(itemKey(key, i), "%v", err)
		} else if j := slices.IndexFunc(given[:i], func(s string) bool { return SubjectsOverlap(s, subject) }); j >= 0 {
			p.add(itemKey(key, i), "%q overlaps %q in the same list, which NATS refuses; keep the wider one", subject, given[j])
		}
	}
	return slices.Clone(given)
}

// checkCapture refuses subjects for a stream that would take in what is not the
// user's: such a stream answers requests, and feeds on the traffic that it causes.
func (p *preparation) checkCapture(key string, subjects []string) {
	for i, subject := range subjects {
		first, _, _ := strings.Cut(subject, ".")
		if first == "*" || first == ">" {
			p.add(itemKey(key, i), "%q forms a loop: it also covers reply inboxes (_INBOX), JetStream ($JS, $KV) and Redrive's own subjects and escalations (%s); begin it with a word, such as orders.>", subject, p.namespace)
		} else if owner := reservedFor(subject, p.namespace); owner != "" {
			p.add(itemKey(key, i), "%q forms a loop: it covers %s; use subjects of your own, or %s.escalated.<flow>.> to handle another flow's escalations", subject, owner, p.namespace)
		}
	}
}

// checkOverlaps finds subjects that two of the flows' own streams would share.
func (p *preparation) checkOverlaps() {
	type claim struct{ flow, subject string }
	claims := map[string][]claim{} // By first token, which is never a wildcard here.
	for _, name := range sortedKeys(p.Flows) {
		f := p.Flows[name]
		if f.Stream != "" {
			continue
		}
		for i, subject := range f.Subjects {
			first, _, _ := strings.Cut(subject, ".")
			j := slices.IndexFunc(claims[first], func(c claim) bool { return c.flow != name && SubjectsOverlap(c.subject, subject) })
			if j >= 0 && subject != "" {
				p.add(itemKey("flows."+name+".subjects", i), "%q overlaps %q of the flow %s, and a subject can be in one stream only; narrow one, or use one flow with several receivers", subject, claims[first][j].subject, claims[first][j].flow)
			}
			claims[first] = append(claims[first], claim{name, subject})
		}
	}
}
