package httpconn

import (
	"net/http"
	"strconv"
)

// Field is one header line.
type Field struct {
	Name, Value string
}

// Request is written as it stands: the caller sees to it that no part holds a
// line break. Host and Content-Length are not among the Fields.
type Request struct {
	Method string
	// URI is the escaped path and query.
	URI    string
	Host   string
	Fields []Field
	Body   []byte
}

func (r *Request) appendHead(b []byte, via *route) []byte {
	b = append(b, r.Method...)
	b = append(b, ' ')
	b = append(b, via.uriPrefix...)
	b = append(b, r.URI...)
	b = append(b, " HTTP/1.1\r\n"...)
	b = appendField(b, "Host", r.Host)
	b = append(b, via.extraFields...)
	for _, f := range r.Fields {
		b = appendField(b, f.Name, f.Value)
	}
	if len(r.Body) > 0 || r.expectsBody() {
		b = append(b, "Content-Length: "...)
		b = strconv.AppendInt(b, int64(len(r.Body)), 10)
		b = append(b, "\r\n"...)
	}
	return append(b, "\r\n"...)
}

func appendField(b []byte, name, value string) []byte {
	b = append(b, name...)
	b = append(b, ": "...)
	b = append(b, value...)
	return append(b, "\r\n"...)
}

func (r *Request) expectsBody() bool {
	return r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodConnect
}
