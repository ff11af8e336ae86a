package flows

import (
	"sync"
)

// evaluation is what the expressions of one call, such as those of one template,
// share. jq sees it only as an opaque variable that users cannot name.
type evaluation struct {
	scope    *Scope
	lenient  bool
	response *Response
	body     jsonDocument
	reply    jsonDocument
	replyXML *xmlDocument
	// fields holds the values of the running program's fields, once read.
	fields []any
	meter
}

// evaluations keeps a plain expression from allocating anything but its result.
var evaluations = sync.Pool{New: func() any { return new(evaluation) }}

func begin(s *Scope, lenient bool) *evaluation {
	ev, _ := evaluations.Get().(*evaluation)
	ev.scope, ev.lenient, ev.body.data = s, lenient, s.Data
	return ev
}

func (ev *evaluation) end() {
	ev.scope, ev.response, ev.replyXML = nil, nil, nil
	clear(ev.fields)
	ev.body.reset()
	ev.reply.reset()
	ev.endTurn()
	evaluations.Put(ev)
}

func (ev *evaluation) jsonAt(d *jsonDocument, path []string) any {
	ev.awaitParsing(d.data)
	return d.at(path)
}

// parsedXML gives known if that was made from data.
func (ev *evaluation) parsedXML(data []byte, known *xmlDocument) *xmlDocument {
	if known.isOf(data) {
		return known
	}
	ev.awaitParsing(data)
	return parseXML(data)
}

func (ev *evaluation) unlessLenient(err error) error {
	if ev.lenient {
		return nil
	}
	return err
}
