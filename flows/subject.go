package flows

import (
	"fmt"
	"slices"
	"strings"
)

// maxSubject keeps a subject, with its reply subject, well under the 4,096
// bytes of a protocol line, past which the server closes the connection.
const maxSubject = 1024

// SubjectsOverlap reports whether some subject matches both patterns.
func SubjectsOverlap(a, b string) bool {
	for {
		x, restA, moreA := strings.Cut(a, ".")
		y, restB, moreB := strings.Cut(b, ".")
		switch {
		case x == ">" || y == ">":
			return true
		case !tokensOverlap(x, y) || moreA != moreB:
			return false
		case !moreA:
			return true
		}
		a, b = restA, restB
	}
}

// tokensOverlap lets x be part of a template's outline, whose holes can hold
// any text.
func tokensOverlap(x, y string) bool {
	if first := strings.Index(x, hole); first >= 0 && y != "*" {
		return strings.HasPrefix(y, x[:first]) && strings.HasSuffix(y, x[strings.LastIndex(x, hole)+1:])
	}
	return x == y || x == "*" || y == "*"
}

// SubjectMatches reports whether a pattern covers a message's subject.
func SubjectMatches(pattern, subject string) bool {
	for {
		want, restPattern, morePattern := strings.Cut(pattern, ".")
		token, rest, more := strings.Cut(subject, ".")
		switch {
		case want == ">":
			return token != ""
		case want != token && want != "*" || morePattern != more:
			return false
		case !more:
			return true
		}
		pattern, subject = restPattern, rest
	}
}

// checkPattern says what is wrong with a subject that may have wildcards.
func checkPattern(pattern string) error {
	tokens := strings.Split(pattern, ".")
	shown := strings.ReplaceAll(pattern, hole, "{{…}}")
	switch {
	case len(pattern) > maxSubject:
		return fmt.Errorf("the subject has %d bytes; the limit is %d", len(pattern), maxSubject)
	case strings.ContainsFunc(shown, func(r rune) bool { return isBlank(r) || r == ',' }):
		return fmt.Errorf("%q has a space, a comma or a control character; write several subjects as a list, such as [orders.new, orders.paid]", shown)
	case slices.Contains(tokens, ""):
		return fmt.Errorf("%q has an empty token; write words between single dots, such as orders.created", shown)
	case slices.Contains(tokens[:len(tokens)-1], ">"):
		return fmt.Errorf("%q has > before its end; use * for one token in the middle", shown)
	case slices.ContainsFunc(tokens, func(t string) bool { return len(t) > 1 && strings.ContainsAny(t, "*>") }):
		return fmt.Errorf("%q has a wildcard inside a token, where NATS takes it as text; give it a token of its own, as in orders.*", shown)
	}
	return nil
}

// reservedFor names who owns the subjects that begin like this one, if anyone
// but the user does.
func reservedFor(subject, namespace string) string {
	first, _, _ := strings.Cut(subject, ".")
	switch {
	case first == namespace:
		return "Redrive's own events and queues"
	case strings.HasPrefix(first, "_INBOX") || first == "_R_" || first == "_GR_":
		return "reply inboxes"
	case strings.HasPrefix(first, "$"):
		return "the NATS system, JetStream and its buckets"
	}
	return ""
}
