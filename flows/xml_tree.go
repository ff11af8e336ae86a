package flows

import "strings"

// xmlTree holds a document in a few arrays, which take about twice its size and
// give the garbage collector almost nothing to follow. It is our own because
// xmlquery's is many times larger, and takes quadratic time on a run of comments.
type xmlTree struct {
	// nodes and attributes are in document order. Each list ends with an extra
	// item, so that what belongs to one item always ends where another's begins.
	nodes      []xmlNode
	attributes []xmlAttribute
	names      []xmlName
	// text is all character data, and values all attributes' values, in order.
	text, values string
}

// Indexes into the lists of an xmlTree. maxParsed keeps them within 32 bits.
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

// xmlNode is the root, an element or a text.
type xmlNode struct {
	parent, previous nodeID
	// end is the first node after this one and its descendants.
	end            nodeID
	name           nameID
	firstAttribute attributeID
	textStart      int32
}

type xmlAttribute struct {
	name       nameID
	valueStart int32
}

type xmlName struct{ prefix, local, namespace string }

func (t *xmlTree) nameOf(n nodeID) *xmlName { return &t.names[t.nodes[n].name] }

func (t *xmlTree) descendants(n nodeID) int { return int(t.nodes[n].end - n - 1) }

func (t *xmlTree) firstChild(n nodeID) nodeID {
	if t.descendants(n) == 0 {
		return noNode
	}
	return n + 1
}

func (t *xmlTree) nextSibling(n nodeID) nodeID {
	if node := &t.nodes[n]; n != rootNode && node.end < t.nodes[node.parent].end {
		return node.end
	}
	return noNode
}

// attributeAfter gives the first attribute of n after a, which may be noAttribute.
func (t *xmlTree) attributeAfter(n nodeID, a attributeID) attributeID {
	if next := max(a+1, t.nodes[n].firstAttribute); next < t.nodes[n+1].firstAttribute {
		return next
	}
	return noAttribute
}

// textOf is all the text within a node.
func (t *xmlTree) textOf(n nodeID) string {
	return t.text[t.nodes[n].textStart:t.nodes[t.nodes[n].end].textStart]
}

func (t *xmlTree) valueOf(a attributeID) string {
	return t.values[t.attributes[a].valueStart:t.attributes[a+1].valueStart]
}

// treeBuilder makes an xmlTree from a document's parts, in their order.
type treeBuilder struct {
	xmlTree
	// open is the innermost element that is not closed, and last its last child.
	open, last         nodeID
	allText, allValues strings.Builder
	// recent finds a name again by its local part. A miss only repeats it in names.
	recent map[string]nameID
}

func newTreeBuilder(expectedNodes int) *treeBuilder {
	b := &treeBuilder{open: rootNode, last: noNode, recent: map[string]nameID{}}
	b.nodes = append(make([]xmlNode, 0, expectedNodes+2), xmlNode{parent: noNode, previous: noNode})
	b.names = []xmlName{unnamed: {}}
	return b
}

func (b *treeBuilder) nextNode() nodeID { return nodeID(len(b.nodes)) }

// isWhole reports whether there is an element, and none is open.
func (b *treeBuilder) isWhole() bool { return b.open == rootNode && b.last != noNode }

func (b *treeBuilder) addNode(name nameID) {
	id := b.nextNode()
	b.nodes = append(b.nodes, xmlNode{
		parent: b.open, previous: b.last, end: id + 1, name: name,
		firstAttribute: attributeID(len(b.attributes)), textStart: int32(b.allText.Len()),
	})
	b.last = id
}

func (b *treeBuilder) openElement(name xmlName) {
	b.addNode(b.intern(name))
	b.open, b.last = b.last, noNode
}

// addAttribute must come before the open element's children.
func (b *treeBuilder) addAttribute(name xmlName, value string) {
	b.attributes = append(b.attributes, xmlAttribute{b.intern(name), int32(b.allValues.Len())})
	b.allValues.WriteString(value)
}

// addText joins a stretch of text across CDATA sections and comments.
func (b *treeBuilder) addText(text []byte) {
	if len(text) > 0 && (b.last == noNode || b.nodes[b.last].name != unnamed) {
		b.addNode(unnamed)
	}
	b.allText.Write(text)
}

func (b *treeBuilder) closeElement() {
	b.nodes[b.open].end = b.nextNode()
	b.open, b.last = b.nodes[b.open].parent, b.open
}

func (b *treeBuilder) intern(name xmlName) nameID {
	id := b.recent[name.local]
	if b.names[id] != name {
		id, b.names = nameID(len(b.names)), append(b.names, name)
		b.recent[name.local] = id
	}
	return id
}

func (b *treeBuilder) finish() *xmlTree {
	b.closeElement()
	b.addNode(unnamed)
	b.attributes = append(b.attributes, xmlAttribute{valueStart: int32(b.allValues.Len())})
	b.text, b.values = b.allText.String(), b.allValues.String()
	return new(b.xmlTree)
}
