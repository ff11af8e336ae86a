package monitor

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	defaultPageSize = 50
	maxPageSize     = 1000
	maxIDs          = 1000
)

// query is a request's parameters, all of them known and none empty.
type query struct{ url.Values }

// parseQuery refuses whatever it does not understand: to pass over a filter
// would select more than was meant.
func parseQuery(raw string, known []string) (query, error) {
	given, err := url.ParseQuery(raw)
	if err != nil {
		return query{}, refuse(http.StatusBadRequest, "the query cannot be read: %w", err)
	}
	q := query{url.Values{}}
	for _, written := range slices.Sorted(maps.Keys(given)) {
		name := strings.ReplaceAll(written, "-", "_")
		q.Values[name] = append(q.Values[name], given[written]...)
		switch values := q.Values[name]; {
		case len(known) == 0:
			return q, badParameter(written, "this address takes no parameter")
		case !slices.Contains(known, name):
			return q, badParameter(written, "there is no such parameter; there are %s", strings.Join(known, ", "))
		case slices.Contains(values, ""):
			return q, badParameter(name, "it is empty")
		case len(values) > 1 && name != "id" && name != "reason":
			return q, badParameter(name, "it is given twice, and takes one value")
		case len(values) > maxIDs:
			return q, badParameter(name, "it is given more than %d times", maxIDs)
		}
	}
	return q, nil
}

// only gives a copy with the named parameters.
func (q query) only(names ...string) query {
	kept := query{url.Values{}}
	for _, name := range names {
		if q.Has(name) {
			kept.Values[name] = q.Values[name]
		}
	}
	return kept
}

// with gives a copy with one more parameter, or without it if value is empty.
func (q query) with(name, value string) query {
	next := q.only(slices.Collect(maps.Keys(q.Values))...)
	if next.Del(name); value != "" {
		next.Set(name, value)
	}
	return next
}

// on is the link to a page with these parameters.
func (q query) on(path string) string {
	if len(q.Values) == 0 {
		return path
	}
	return path + "?" + q.Encode()
}

func (q query) number(name string, otherwise, most int) (int, error) {
	if !q.Has(name) {
		return otherwise, nil
	}
	n, err := strconv.Atoi(q.Get(name))
	if err != nil || n < 1 || n > most {
		return 0, badParameter(name, "write a whole number from 1 to %d", most)
	}
	return n, nil
}

// flag reads a parameter that is true or absent.
func (q query) flag(name string) (bool, error) {
	if q.Has(name) && q.Get(name) != "true" {
		return false, badParameter(name, "write true, or leave it out")
	}
	return q.Has(name), nil
}
