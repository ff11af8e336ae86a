package flows

import "strings"

// Scope is one message as expressions see it. A struct literal is ready to use.
// It is not for concurrent use.
type Scope struct {
	ID, Flow, Receiver, Subject string
	Attempt                     int
	Header                      map[string][]string
	Data                        []byte

	// Event, Error, Reason and URL are for notifications and the custom status.
	Event, Error, Reason, URL string
	// Lenient is for notifications: an expression that fails gives an empty
	// value, and a body that cannot be parsed reads as null.
	Lenient bool

	// xml is kept between expressions because it is slow to parse.
	xml *xmlDocument
}

// Response is what a receiver answered, as an outcome expression sees it.
type Response struct {
	Status int
	Header map[string][]string
	Data   []byte
}

// HeaderValue gives the first value of a header, whose name is read in any
// letter case, or the empty text.
func (s *Scope) HeaderValue(name string) string {
	value, _ := headerValue(s.Header, name)
	return value
}

// headerValue prefers the exact spelling, then the first in byte order, so that
// every attempt at a message with two spellings reads the same one.
func headerValue(header map[string][]string, name string) (value string, found bool) {
	if values := header[name]; len(values) > 0 {
		return values[0], true
	}
	var best string
	for key, values := range header {
		if len(values) > 0 && strings.EqualFold(key, name) && (!found || key < best) {
			best, value, found = key, values[0], true
		}
	}
	return value, found
}
