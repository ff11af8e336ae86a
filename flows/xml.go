package flows

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/antchfx/xpath"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// xmlDocument is a parsed body, or why it could not be parsed. The tree is our
// own because xmlquery's takes quadratic time on a long run of comments.
type xmlDocument struct {
	data []byte
	root *xmlNode
	err  error
}

// xmlNode is the root, an element, an attribute or a text. Comments and
// processing instructions are dropped.
type xmlNode struct {
	kind                                xpath.NodeType
	prefix, name, namespace, text       string
	parent, first, last, previous, next *xmlNode
	attributes                          *xmlNode
}

// parseXML reuses known if it was made from this very data.
func parseXML(data []byte, known *xmlDocument) *xmlDocument {
	if known != nil && len(data) == len(known.data) && len(data) > 0 && &data[0] == &known.data[0] {
		return known
	}
	if len(data) > maxParsed {
		return &xmlDocument{data: data, err: errLongBody}
	}
	b := xmlBuilder{open: &xmlNode{kind: xpath.RootNode}, scopes: map[string][]string{"xml": {"http://www.w3.org/XML/1998/namespace"}}}
	if err := b.read(xmlDecoder(data)); err != nil {
		return &xmlDocument{data: data, err: fmt.Errorf("the body is not XML: %w", err)}
	}
	return &xmlDocument{data: data, root: b.open}
}

// xmlDecoder lets a byte order mark outrank the declared encoding, since UTF-16
// must be decoded before its declaration can be read.
func xmlDecoder(data []byte) *xml.Decoder {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // Bad bytes are replaced.
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoded := !bytes.Equal(text, data)
	decoder.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		if decoded {
			return r, nil
		}
		decoded = true
		return charset.NewReaderLabel(label, r)
	}
	return decoder
}

type xmlBuilder struct {
	open *xmlNode
	// text gathers a stretch of text across CDATA sections and comments.
	text []byte
	// scopes holds the namespaces of each prefix, innermost last, and declared
	// the prefixes that each open element has bound.
	scopes   map[string][]string
	declared [][]string
}

// read takes raw tokens, because the others have lost their prefixes.
func (b *xmlBuilder) read(decoder *xml.Decoder) error {
	for {
		token, err := decoder.RawToken()
		switch t := token.(type) {
		case xml.CharData:
			if b.open.parent == nil && len(bytes.TrimSpace(t)) > 0 {
				return errors.New("there is text outside an element")
			}
			b.text = append(b.text, t...)
		case xml.StartElement:
			b.start(t)
		case xml.EndElement:
			if b.open.name != t.Name.Local || b.open.prefix != t.Name.Space {
				return fmt.Errorf("</%s> does not close the element that is open", t.Name.Local)
			}
			b.end()
		}
		if errors.Is(err, io.EOF) && b.open.parent == nil && b.open.first != nil {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (b *xmlBuilder) start(t xml.StartElement) {
	b.flushText()
	b.declare(t.Attr)
	b.add(&xmlNode{kind: xpath.ElementNode, prefix: t.Name.Space, name: t.Name.Local, namespace: b.namespace(t.Name.Space)})
	b.open = b.open.last
	link := &b.open.attributes
	for _, a := range t.Attr {
		if _, declares := declaredPrefix(a); declares {
			continue
		}
		*link = &xmlNode{kind: xpath.AttributeNode, prefix: a.Name.Space, name: a.Name.Local, text: a.Value, parent: b.open}
		if a.Name.Space != "" {
			(*link).namespace = b.namespace(a.Name.Space)
		}
		link = &(*link).next
	}
}

func (b *xmlBuilder) end() {
	b.flushText()
	last := len(b.declared) - 1
	for _, prefix := range b.declared[last] {
		b.scopes[prefix] = b.scopes[prefix][:len(b.scopes[prefix])-1]
	}
	b.open, b.declared = b.open.parent, b.declared[:last]
}

func (b *xmlBuilder) declare(attributes []xml.Attr) {
	var prefixes []string
	for _, a := range attributes {
		if prefix, declares := declaredPrefix(a); declares {
			b.scopes[prefix], prefixes = append(b.scopes[prefix], strings.TrimSpace(a.Value)), append(prefixes, prefix)
		}
	}
	b.declared = append(b.declared, prefixes)
}

func declaredPrefix(a xml.Attr) (prefix string, declares bool) {
	if a.Name.Space == "xmlns" {
		return a.Name.Local, true
	}
	return "", a.Name == xml.Name{Local: "xmlns"}
}

func (b *xmlBuilder) namespace(prefix string) string {
	if scope := b.scopes[prefix]; len(scope) > 0 {
		return scope[len(scope)-1]
	}
	return ""
}

func (b *xmlBuilder) flushText() {
	if len(b.text) > 0 && b.open.parent != nil {
		b.add(&xmlNode{kind: xpath.TextNode, text: string(b.text)})
	}
	b.text = b.text[:0]
}

func (b *xmlBuilder) add(n *xmlNode) {
	if n.parent, n.previous = b.open, b.open.last; n.previous != nil {
		n.previous.next = n
	} else {
		b.open.first = n
	}
	b.open.last = n
}
