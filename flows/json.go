package flows

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxDigits bounds a number, since reading one takes time that grows with the
	// square of its length.
	maxDigits = 4096
	// maxParsed bounds a body that expressions parse, as JSON or as XML.
	maxParsed = 16 << 20
	// maxPooled is the most members whose list is kept for the next message.
	maxPooled = 1024
)

var (
	errLongNumber = fmt.Errorf("a number has more than %d digits", maxDigits)
	errLongBody   = fmt.Errorf("the body is larger than the %d MiB that an expression can parse", maxParsed>>20)
	utf8BOM       = []byte("\uFEFF")

	// likeJQ takes what jq takes: of two equal keys the last counts, and bad UTF-8 is replaced.
	likeJQ = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
)

// jsonDocument checks its data on first use, and builds jq's values only for the
// parts that are asked for. So reading a field takes one pass and next to no memory.
type jsonDocument struct {
	data []byte
	root jsonValue
	err  error

	source  bytes.Buffer
	decoder jsontext.Decoder
}

// jsonValue is a stretch of the data.
type jsonValue struct {
	text jsontext.Value
	// members lists an object's, once listed is set.
	members []jsonMember
	listed  bool
}

type jsonMember struct {
	name []byte
	jsonValue
}

func (d *jsonDocument) reset() {
	members := d.root.members
	if cap(members) > maxPooled {
		members = nil
	}
	clear(members)
	if d.root.listed {
		d.read(nil)
	}
	d.data, d.root, d.err = nil, jsonValue{members: members[:0]}, nil
}

// read points the decoder at text, which it does not copy.
func (d *jsonDocument) read(text []byte) {
	d.source = *bytes.NewBuffer(text)
	d.decoder.Reset(&d.source, likeJQ...)
}

func (d *jsonDocument) parse() error {
	if len(d.data) > maxParsed {
		return errLongBody
	}
	d.root.text = bytes.TrimPrefix(d.data, utf8BOM)
	if d.list(&d.root) == nil {
		if _, err := d.decoder.ReadToken(); errors.Is(err, io.EOF) {
			return nil
		}
	}
	// These words quote one character of the payload at most.
	return fmt.Errorf("the body is not JSON: %w", json.Unmarshal(d.root.text, new(json.RawMessage)))
}

// list checks a value, and finds its members if it is an object.
func (d *jsonDocument) list(v *jsonValue) error {
	d.read(v.text)
	v.listed = true
	if d.decoder.PeekKind() != '{' {
		_, err := d.decoder.ReadValue()
		return err
	}
	_, err := d.decoder.ReadToken()
	for err == nil && d.decoder.PeekKind() == '"' {
		var m jsonMember
		if m.name, err = d.next(v); err == nil {
			m.name = unquoted(m.name)
			m.text, err = d.next(v)
		}
		v.members = append(v.members, m)
	}
	if err == nil {
		_, err = d.decoder.ReadToken()
	}
	return err
}

// next reads a value and gives its place in v, which outlasts the decoder's.
func (d *jsonDocument) next(v *jsonValue) ([]byte, error) {
	text, err := d.decoder.ReadValue()
	end := int(d.decoder.InputOffset())
	return v.text[end-len(text) : end], err
}

func unquoted(name []byte) []byte {
	if !bytes.ContainsRune(name, '\\') {
		return name[1 : len(name)-1]
	}
	plain, _ := jsontext.AppendUnquote(nil, name) // half a surrogate pair is replaced
	return plain
}

// at gives the value under a path of keys as jq would, or an error.
func (d *jsonDocument) at(path []string) any {
	if !d.root.listed && d.err == nil {
		d.err = d.parse()
	}
	if d.err != nil {
		return d.err
	}
	v := &d.root
	for _, key := range path {
		if kind := v.text.Kind(); kind != '{' && kind != 'n' {
			return fmt.Errorf("cannot read .%s of a JSON %s", key, kindNames[kind])
		}
		if !v.listed {
			_ = d.list(v) // it was checked with the root
		}
		if v = v.member(key); v == nil {
			return nil
		}
	}
	d.read(v.text)
	c := conversion{decoder: &d.decoder}
	if value := c.value(); c.err == nil {
		return value
	}
	return c.err
}

var kindNames = map[jsontext.Kind]string{'[': "array", '"': "string", '0': "number", 't': "boolean", 'f': "boolean"}

func (v *jsonValue) member(key string) *jsonValue {
	for i, m := range slices.Backward(v.members) {
		if string(m.name) == key {
			return &v.members[i].jsonValue
		}
	}
	return nil
}

// conversion makes jq's values of checked JSON. Numbers keep their digits.
type conversion struct {
	decoder *jsontext.Decoder
	err     error
}

func (c *conversion) token() jsontext.Token {
	t, _ := c.decoder.ReadToken()
	return t
}

func (c *conversion) value() any {
	switch t := c.token(); t.Kind() {
	case '{':
		object := map[string]any{}
		for t = c.token(); t.Kind() == '"'; t = c.token() {
			name := t.String()
			object[name] = c.value()
		}
		return object
	case '[':
		array := []any{}
		for c.decoder.PeekKind() != ']' {
			array = append(array, c.value())
		}
		c.token()
		return array
	case '"':
		return t.String()
	case '0':
		digits := t.String()
		if len(digits) > maxDigits {
			c.err = errLongNumber
		}
		return json.Number(digits)
	case 't', 'f':
		return t.Bool()
	default:
		return nil
	}
}
