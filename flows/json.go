package flows

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/valyala/fastjson"
)

const (
	// maxDigits bounds a number, since reading one takes time that grows with the
	// square of its length.
	maxDigits = 4096
	// maxParsed bounds a body that expressions parse, as JSON or as XML.
	maxParsed = 16 << 20
	// maxPooled is the largest body whose parser is kept for the next message.
	maxPooled = 1 << 20
)

var (
	errLongNumber = fmt.Errorf("a number has more than %d digits", maxDigits)
	errLongBody   = fmt.Errorf("the body is larger than the %d MiB that an expression can parse", maxParsed>>20)
	utf8BOM       = []byte("\uFEFF")
)

// parsers lets messages share buffers, so that reading a field allocates only
// that field. A parser grows to many times its largest body, so a document takes
// one only once it parses.
var parsers fastjson.ParserPool

// jsonDocument parses its data on first use, and builds jq's values only for the
// parts that are asked for.
type jsonDocument struct {
	data   []byte
	parser *fastjson.Parser
	tree   *fastjson.Value
	err    error
}

func (d *jsonDocument) reset() {
	if d.parser != nil && len(d.data) <= maxPooled {
		parsers.Put(d.parser)
	}
	*d = jsonDocument{}
}

func (d *jsonDocument) parse() {
	if len(d.data) > maxParsed {
		d.err = errLongBody
		return
	}
	data := bytes.TrimPrefix(d.data, utf8BOM)
	d.parser = parsers.Get()
	// The parser lets some faults pass. It goes first because it bounds the depth.
	tree, err := d.parser.ParseBytes(data)
	if err == nil {
		err = fastjson.ValidateBytes(data)
	}
	if d.tree = tree; err != nil {
		d.err = notJSON(data)
	}
}

// notJSON words the fault without quoting the payload, which fastjson does.
func notJSON(data []byte) error {
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return fmt.Errorf("the body is not JSON: %w", err)
	}
	return fmt.Errorf("the body nests deeper than %d levels", fastjson.MaxDepth)
}

// at gives the value under a path of keys as jq would, or an error.
func (d *jsonDocument) at(path []string) any {
	if d.tree == nil && d.err == nil {
		d.parse()
	}
	if d.err != nil {
		return d.err
	}
	v := d.tree
	for _, key := range path {
		object, err := v.Object()
		if err != nil && v.Type() != fastjson.TypeNull {
			return fmt.Errorf("cannot read .%s of a JSON %s", key, v.Type())
		}
		if v = lastMember(object, key); v == nil {
			return nil
		}
	}
	var c conversion
	if value := c.value(v); c.err == nil {
		return value
	}
	return c.err
}

// lastMember agrees with jq and most parsers on which of two equal keys counts.
func lastMember(object *fastjson.Object, key string) (member *fastjson.Value) {
	object.Visit(func(k []byte, v *fastjson.Value) {
		if string(k) == key {
			member = v
		}
	})
	return member
}

// conversion makes jq's values. Numbers keep their digits.
type conversion struct{ err error }

func (c *conversion) value(v *fastjson.Value) any {
	switch v.Type() {
	case fastjson.TypeObject:
		object := make(map[string]any, v.GetObject().Len())
		v.GetObject().Visit(func(key []byte, member *fastjson.Value) { object[string(key)] = c.value(member) })
		return object
	case fastjson.TypeArray:
		array := make([]any, len(v.GetArray()))
		for i, item := range v.GetArray() {
			array[i] = c.value(item)
		}
		return array
	case fastjson.TypeString:
		return string(v.GetStringBytes())
	case fastjson.TypeNumber:
		digits := v.MarshalTo(make([]byte, 0, 32))
		if len(digits) > maxDigits {
			c.err = errLongNumber
		}
		return json.Number(digits)
	case fastjson.TypeTrue, fastjson.TypeFalse:
		return v.GetBool()
	default:
		return nil
	}
}
