package xmltree

import "github.com/antchfx/xpath"

// Navigate gives the root as a position for XPath. A search calls spend for the
// nodes that it visits and the text that it reads. To end the search, spend must
// panic, which is the only way out that the library has.
func (t *Tree) Navigate(spend func(steps, bytes int)) xpath.NodeNavigator {
	return &navigator{t, spend, rootNode, noAttribute}
}

type navigator struct {
	tree  *Tree
	spend func(steps, bytes int)
	node  nodeID
	// attribute is one of node's, or noAttribute on the node itself.
	attribute attributeID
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

func (n *navigator) at() *node { return &n.tree.nodes[n.node] }

func (n *navigator) name() *qualifiedName {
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
