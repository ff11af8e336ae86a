package flows

import (
	"slices"
	"strings"
)

// sight says which fields an expression can read; each includes those before it.
type sight int

const (
	seesMessage sight = iota
	seesFailure
	seesResponse
)

var (
	messageFields  = []string{"body", "raw", "subject", "id", "flow", "receiver", "attempt"}
	failureFields  = []string{"event", "error", "reason", "url"}
	responseFields = []string{"status", "headers", "body", "raw"}
	fieldsInSight  = [...][]string{
		seesMessage:  messageFields,
		seesFailure:  slices.Concat(messageFields, failureFields),
		seesResponse: slices.Concat(messageFields, failureFields, []string{"response"}),
	}
)

// field gives the value at a path such as body, id. Like every function that jq
// calls, it returns an error as a value.
func (ev *evaluation) field(path []string) any {
	switch path[0] {
	case "body":
		value := ev.jsonAt(&ev.body, path[1:])
		if _, failed := value.(error); failed && ev.lenient {
			return nil
		}
		return value
	case "response":
		return ev.responseField(path[1:])
	}
	return ev.plainField(path[0])
}

func (ev *evaluation) plainField(name string) any {
	s := ev.scope
	switch name {
	case "raw":
		return string(s.Data)
	case "subject":
		return s.Subject
	case "id":
		return s.ID
	case "flow":
		return s.Flow
	case "receiver":
		return s.Receiver
	case "attempt":
		return s.Attempt
	case "event":
		return s.Event
	case "error":
		return s.Error
	case "reason":
		return s.Reason
	}
	return s.URL
}

// responseField never fails: a proxy's error page must not turn an outage into
// a failed expression, which is escalated at once.
func (ev *evaluation) responseField(path []string) any {
	if len(path) == 0 {
		all := map[string]any{}
		for _, name := range responseFields {
			all[name] = ev.responseField([]string{name})
		}
		return all
	}
	switch path[0] {
	case "status":
		return ev.response.Status
	case "raw":
		return string(ev.response.Data)
	case "headers":
		return headersAt(ev.response.Header, path[1:])
	}
	return orNull(ev.jsonAt(&ev.reply, path[1:]))
}

func headersAt(header map[string][]string, path []string) any {
	if len(path) > 0 {
		return headerOrNull(header, path[0])
	}
	all := make(map[string]any, len(header))
	for name := range header {
		all[strings.ToLower(name)] = headerOrNull(header, strings.ToLower(name))
	}
	return all
}

func headerOrNull(header map[string][]string, name string) any {
	if value, found := headerValue(header, name); found {
		return value
	}
	return nil
}

func orNull(value any) any {
	if _, failed := value.(error); failed {
		return nil
	}
	return value
}

// root builds the whole input, for expressions that use it as a value. A body
// that is not JSON is an error only if the expression names it.
func (ev *evaluation) root(sees sight, needsBody bool) any {
	all := map[string]any{}
	for _, name := range fieldsInSight[sees] {
		value := ev.field([]string{name})
		if err, failed := value.(error); failed && needsBody {
			return err
		}
		all[name] = orNull(value)
	}
	return all
}
