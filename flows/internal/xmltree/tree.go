// Package xmltree holds a parsed XML document for XPath to search. It stands in for
// xmlquery, whose tree is many times larger, and takes quadratic time on a long
// run of comments. Tokens come from encoding/xml, since the faster tokenizers let
// malformed documents pass. The tests of xpath() in package flows cover it.
package xmltree

// Tree holds a document in a few arrays, which take about twice its size and
// give the garbage collector almost nothing to follow. It never changes.
type Tree struct {
	// nodes and attributes are in document order. Each list ends with an extra
	// item, so that what belongs to one item always ends where another's begins.
	nodes      []node
	attributes []attribute
	names      []qualifiedName
	// text is all character data, and values all attributes' values, in order.
	text, values string
}

// Indexes into the lists of a Tree.
type (
	nodeID      int32
	attributeID int32
	nameID      int32
)

const (
	rootNode    nodeID      = 0
	noNode      nodeID      = -1
	noAttribute attributeID = -1
	// unnamed is the name of the root and of every text.
	unnamed nameID = 0
)

// node is the root, an element or a text.
type node struct {
	parent, previous nodeID
	// end is the first node after this one and its descendants.
	end            nodeID
	name           nameID
	firstAttribute attributeID
	textStart      int32
}

type attribute struct {
	name       nameID
	valueStart int32
}

type qualifiedName struct{ prefix, local, namespace string }

func (t *Tree) nameOf(n nodeID) *qualifiedName { return &t.names[t.nodes[n].name] }

func (t *Tree) descendants(n nodeID) int { return int(t.nodes[n].end - n - 1) }

func (t *Tree) firstChild(n nodeID) nodeID {
	if t.descendants(n) == 0 {
		return noNode
	}
	return n + 1
}

func (t *Tree) nextSibling(n nodeID) nodeID {
	if at := &t.nodes[n]; n != rootNode && at.end < t.nodes[at.parent].end {
		return at.end
	}
	return noNode
}

// attributeAfter gives the first attribute of n after a, which may be noAttribute.
func (t *Tree) attributeAfter(n nodeID, a attributeID) attributeID {
	if next := max(a+1, t.nodes[n].firstAttribute); next < t.nodes[n+1].firstAttribute {
		return next
	}
	return noAttribute
}

// textOf is all the text within a node.
func (t *Tree) textOf(n nodeID) string {
	return t.text[t.nodes[n].textStart:t.nodes[t.nodes[n].end].textStart]
}

func (t *Tree) valueOf(a attributeID) string {
	return t.values[t.attributes[a].valueStart:t.attributes[a+1].valueStart]
}
