package testbed

import (
	"slices"
	"strconv"
)

// Bodies lists the bodies of calls.
func Bodies(calls []Call) []string {
	var bodies []string
	for _, c := range calls {
		bodies = append(bodies, c.Body)
	}
	return bodies
}

// Attempts lists the attempt numbers of calls.
func Attempts(calls []Call) []int {
	var attempts []int
	for _, c := range calls {
		attempts = append(attempts, c.Attempt)
	}
	return attempts
}

// ByBody groups calls by their body.
func ByBody(calls []Call) map[string][]Call {
	groups := map[string][]Call{}
	for _, c := range calls {
		groups[c.Body] = append(groups[c.Body], c)
	}
	return groups
}

// Numbers lists the payloads of PublishMany, in order.
func Numbers(n int) []string {
	numbers := make([]string, n)
	for i := range numbers {
		numbers[i] = strconv.Itoa(i)
	}
	return numbers
}

// ExpectBodies requires exactly these calls so far, in any order.
func (r *Receiver) ExpectBodies(bodies ...string) {
	r.t.Helper()
	Equal(r.t, "bodies received, sorted", slices.Sorted(slices.Values(Bodies(r.Calls()))), slices.Sorted(slices.Values(bodies)))
}
