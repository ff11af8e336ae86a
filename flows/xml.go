package flows

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/antchfx/xmlquery"
	"github.com/antchfx/xpath"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// xmlDocument is a parsed body, or why it could not be parsed.
type xmlDocument struct {
	data []byte
	root *xmlquery.Node
	err  error
}

// parseXML reuses known if it was made from this very data.
func parseXML(data []byte, known *xmlDocument) *xmlDocument {
	if known != nil && len(data) == len(known.data) && len(data) > 0 && &data[0] == &known.data[0] {
		return known
	}
	if len(data) > maxParsed {
		return &xmlDocument{data: data, err: errLongBody}
	}
	// A byte order mark outranks the declaration, which UTF-16 could not be read
	// without.
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	decode := charset.NewReaderLabel
	if !bytes.Equal(text, data) {
		decode = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	}
	d := &xmlDocument{data: data}
	if err == nil {
		options := xmlquery.ParserOptions{Decoder: &xmlquery.DecoderOptions{Strict: true, CharsetReader: decode}}
		d.root, err = xmlquery.ParseWithOptions(bytes.NewReader(text), options)
	}
	if err != nil {
		d.err = fmt.Errorf("the body is not XML: %w", err)
	}
	return d
}

func compileXPath(path string, namespaces map[string]string) (*xpath.Expr, error) {
	compiled, err := xpath.CompileWithNS(path, namespaces)
	if err != nil {
		return nil, fmt.Errorf("%q is not a valid XPath (%w); prefixes are declared under namespaces", path, err)
	}
	return compiled, nil
}

// xpath gives the text of the first match, null, or an error. A function such as
// count() gives its own value.
func (ev *evaluation) xpath(d *xmlDocument, path any, namespaces map[string]string) any {
	source, isText := path.(string)
	if !isText || len(source) > maxSource {
		return errors.New(`xpath needs a path as text, such as xpath("//OrderID")`)
	}
	// A compiled path keeps state while it runs, so it cannot be shared.
	compiled, err := compileXPath(source, namespaces)
	switch {
	case err != nil:
		return err
	case d.err != nil && (ev.lenient || d == ev.replyXML):
		return nil
	case d.err != nil:
		return d.err
	}
	switch result := compiled.Evaluate(&navigator{xmlquery.CreateXPathNavigator(d.root), &ev.meter}).(type) {
	case *xpath.NodeIterator:
		if result.MoveNext() {
			return result.Current().Value()
		}
	case float64:
		if !math.IsNaN(result) {
			return result
		}
	case string, bool:
		return result
	}
	return nil
}

// navigator charges the meter for a search, and ends it by a panic, which is the
// only way out that the library has.
type navigator struct {
	*xmlquery.NodeNavigator
	meter *meter
}

func (n *navigator) step(bytes int) {
	if n.meter.spend(1, bytes); n.meter.err != nil {
		panic(n.meter.err)
	}
}

func (n *navigator) Copy() xpath.NodeNavigator {
	n.step(0)
	return &navigator{new(*n.NodeNavigator), n.meter}
}

func (n *navigator) MoveTo(other xpath.NodeNavigator) bool {
	target, ok := other.(*navigator)
	return ok && n.NodeNavigator.MoveTo(target.NodeNavigator)
}

func (n *navigator) MoveToNext() bool {
	n.step(0)
	return n.NodeNavigator.MoveToNext()
}

func (n *navigator) MoveToPrevious() bool {
	n.step(0)
	return n.NodeNavigator.MoveToPrevious()
}

func (n *navigator) MoveToChild() bool {
	n.step(0)
	return n.NodeNavigator.MoveToChild()
}

func (n *navigator) MoveToParent() bool {
	n.step(0)
	return n.NodeNavigator.MoveToParent()
}

// Value also gives the text of a CDATA section, which the library leaves out.
func (n *navigator) Value() string {
	value := n.NodeNavigator.Value()
	if node := n.Current(); node.Type == xmlquery.CharDataNode {
		value = node.Data
	}
	n.step(len(value))
	return value
}
