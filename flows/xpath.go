package flows

import (
	"errors"
	"fmt"
	"math"
	"strings"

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
	// Text is copied, so that a short value does not keep the whole tree's text.
	switch result := compiled.Evaluate(&navigator{d.tree, &ev.meter, rootNode, noAttribute}).(type) {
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

// navigator is a position in a document. It charges the meter for a search, and
// ends it by a panic, which is the only way out that the library has.
type navigator struct {
	tree  *xmlTree
	meter *meter
	node  nodeID
	// attribute is one of node's, or noAttribute on the node itself.
	attribute attributeID
}

func (n *navigator) spend(steps, bytes int) {
	if n.meter.spend(steps, bytes); n.meter.err != nil {
		panic(n.meter.err)
	}
}

func (n *navigator) move(to nodeID, attribute attributeID) bool {
	if n.spend(1, 0); to != noNode {
		n.node, n.attribute = to, attribute
	}
	return to != noNode
}

// moveFromNode moves to a child or a sibling, which an attribute does not have.
func (n *navigator) moveFromNode(to nodeID) bool {
	return !n.onAttribute() && n.move(to, noAttribute)
}

func (n *navigator) onAttribute() bool { return n.attribute != noAttribute }

func (n *navigator) at() *xmlNode { return &n.tree.nodes[n.node] }

func (n *navigator) name() *xmlName {
	if n.onAttribute() {
		return &n.tree.names[n.tree.attributes[n.attribute].name]
	}
	return n.tree.nameOf(n.node)
}

func (n *navigator) LocalName() string         { return n.name().local }
func (n *navigator) Prefix() string            { return n.name().prefix }
func (n *navigator) NamespaceURL() string      { return n.name().namespace }
func (n *navigator) Copy() xpath.NodeNavigator { return new(*n) }
func (n *navigator) MoveToRoot()               { n.move(rootNode, noAttribute) }
func (n *navigator) MoveToChild() bool         { return n.moveFromNode(n.tree.firstChild(n.node)) }
func (n *navigator) MoveToNext() bool          { return n.moveFromNode(n.tree.nextSibling(n.node)) }
func (n *navigator) MoveToPrevious() bool      { return n.moveFromNode(n.at().previous) }

func (n *navigator) MoveToFirst() bool {
	return n.at().previous != noNode && n.moveFromNode(n.tree.firstChild(n.at().parent))
}

func (n *navigator) MoveToParent() bool {
	if n.onAttribute() {
		return n.move(n.node, noAttribute)
	}
	return n.move(n.at().parent, noAttribute)
}

func (n *navigator) MoveToNextAttribute() bool {
	if next := n.tree.attributeAfter(n.node, n.attribute); next != noAttribute {
		return n.move(n.node, next)
	}
	return n.move(noNode, noAttribute)
}

func (n *navigator) MoveTo(other xpath.NodeNavigator) bool {
	target, ok := other.(*navigator)
	return ok && n.move(target.node, target.attribute)
}

func (n *navigator) NodeType() xpath.NodeType {
	switch {
	case n.onAttribute():
		return xpath.AttributeNode
	case n.node == rootNode:
		return xpath.RootNode
	case n.at().name == unnamed:
		return xpath.TextNode
	}
	return xpath.ElementNode
}

// Value is all the text within the node. It shares the tree's memory.
func (n *navigator) Value() string {
	if n.onAttribute() {
		value := n.tree.valueOf(n.attribute)
		n.spend(1, len(value))
		return value
	}
	text := n.tree.textOf(n.node)
	n.spend(1+n.tree.descendants(n.node), len(text))
	return text
}
