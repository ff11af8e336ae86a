package xmltree

import "strings"

// builder makes a Tree from a document's parts, in their order.
type builder struct {
	Tree
	// open is the innermost element that is not closed, and last its last child.
	open, last         nodeID
	allText, allValues strings.Builder
	// recent finds a name again by its local part. A miss only repeats it in names.
	recent map[string]nameID
}

func newBuilder(expectedNodes int) *builder {
	b := &builder{open: rootNode, last: noNode, recent: map[string]nameID{}}
	b.nodes = append(make([]node, 0, expectedNodes+2), node{parent: noNode, previous: noNode})
	b.names = []qualifiedName{unnamed: {}}
	return b
}

func (b *builder) nextNode() nodeID { return nodeID(len(b.nodes)) }

// isWhole reports whether there is an element, and none is open.
func (b *builder) isWhole() bool { return b.open == rootNode && b.last != noNode }

func (b *builder) addNode(name nameID) {
	id := b.nextNode()
	b.nodes = append(b.nodes, node{
		parent: b.open, previous: b.last, end: id + 1, name: name,
		firstAttribute: attributeID(len(b.attributes)), textStart: int32(b.allText.Len()),
	})
	b.last = id
}

func (b *builder) openElement(name qualifiedName) {
	b.addNode(b.intern(name))
	b.open, b.last = b.last, noNode
}

// addAttribute must come before the open element's children.
func (b *builder) addAttribute(name qualifiedName, value string) {
	b.attributes = append(b.attributes, attribute{b.intern(name), int32(b.allValues.Len())})
	b.allValues.WriteString(value)
}

// addText joins a stretch of text across CDATA sections and comments.
func (b *builder) addText(text []byte) {
	if len(text) > 0 && (b.last == noNode || b.nodes[b.last].name != unnamed) {
		b.addNode(unnamed)
	}
	b.allText.Write(text)
}

func (b *builder) closeElement() {
	b.nodes[b.open].end = b.nextNode()
	b.open, b.last = b.nodes[b.open].parent, b.open
}

func (b *builder) intern(name qualifiedName) nameID {
	id := b.recent[name.local]
	if b.names[id] != name {
		id, b.names = nameID(len(b.names)), append(b.names, name)
		b.recent[name.local] = id
	}
	return id
}

func (b *builder) finish() *Tree {
	b.closeElement()
	b.addNode(unnamed)
	b.attributes = append(b.attributes, attribute{valueStart: int32(b.allValues.Len())})
	b.text, b.values = b.allText.String(), b.allValues.String()
	return new(b.Tree)
}
