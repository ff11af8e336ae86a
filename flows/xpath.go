package flows

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/antchfx/xpath"

	"github.com/redrive-nats/redrive/flows/internal/xmltree"
)

// xmlDocument is a parsed body, or why it could not be parsed.
type xmlDocument struct {
	data []byte
	tree *xmltree.Tree
	err  error
}

// isOf reports whether the document was made from this very data.
func (d *xmlDocument) isOf(data []byte) bool {
	return d != nil && len(data) == len(d.data) && len(data) > 0 && &data[0] == &d.data[0]
}

func parseXML(data []byte) *xmlDocument {
	if len(data) > maxParsed {
		return &xmlDocument{data: data, err: errLongBody}
	}
	tree, err := xmltree.Parse(data)
	if err != nil {
		err = fmt.Errorf("the body is not XML: %w", err)
	}
	return &xmlDocument{data, tree, err}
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
	// Text is copied, so that a short value does not keep the whole tree's text.
	switch result := compiled.Evaluate(d.tree.Navigate(ev.spendOrPanic)).(type) {
	case *xpath.NodeIterator:
		if result.MoveNext() {
			return strings.Clone(result.Current().Value())
		}
	case float64:
		if !math.IsNaN(result) {
			return result
		}
	case string:
		return strings.Clone(result)
	case bool:
		return result
	}
	return nil
}
