package flows

import (
	"errors"
	"fmt"
	"math"

	"github.com/antchfx/xpath"
)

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
	switch result := compiled.Evaluate(&navigator{root: d.root, at: d.root, meter: &ev.meter}).(type) {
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

// navigator is a position in a document. It charges the meter for a search, and
// ends it by a panic, which is the only way out that the library has.
type navigator struct {
	root, at *xmlNode
	meter    *meter
}

func (n *navigator) step(bytes int) {
	if n.meter.spend(1, bytes); n.meter.err != nil {
		panic(n.meter.err)
	}
}

func (n *navigator) move(to *xmlNode) bool {
	if n.step(0); to != nil {
		n.at = to
	}
	return to != nil
}

func (n *navigator) onAttribute() bool { return n.at.kind == xpath.AttributeNode }

func (n *navigator) NodeType() xpath.NodeType  { return n.at.kind }
func (n *navigator) LocalName() string         { return n.at.name }
func (n *navigator) Prefix() string            { return n.at.prefix }
func (n *navigator) NamespaceURL() string      { return n.at.namespace }
func (n *navigator) Copy() xpath.NodeNavigator { return new(*n) }
func (n *navigator) MoveToRoot()               { n.move(n.root) }
func (n *navigator) MoveToParent() bool        { return n.move(n.at.parent) }
func (n *navigator) MoveToChild() bool         { return n.move(n.at.first) }
func (n *navigator) MoveToNext() bool          { return !n.onAttribute() && n.move(n.at.next) }
func (n *navigator) MoveToPrevious() bool      { return n.move(n.at.previous) }
func (n *navigator) MoveToFirst() bool         { return n.at.previous != nil && n.move(n.at.parent.first) }

func (n *navigator) MoveToNextAttribute() bool {
	if n.onAttribute() {
		return n.move(n.at.next)
	}
	return n.move(n.at.attributes)
}

func (n *navigator) MoveTo(other xpath.NodeNavigator) bool {
	target, ok := other.(*navigator)
	return ok && n.move(target.at)
}

// Value is all the text within the node, in document order.
func (n *navigator) Value() string {
	text := []byte(n.at.text)
	n.step(len(text))
	for node := n.at.first; node != nil; node = node.successor(n.at) {
		n.step(len(node.text))
		text = append(text, node.text...)
	}
	return string(text)
}

// successor is the next node in document order that is still within top.
func (node *xmlNode) successor(top *xmlNode) *xmlNode {
	if node.first != nil {
		return node.first
	}
	for node != top && node.next == nil {
		node = node.parent
	}
	if node == top {
		return nil
	}
	return node.next
}
