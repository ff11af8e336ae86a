package xmltree

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Parse reads a document in the encoding that it declares. The tree does not refer
// to data, which must be smaller than 512 MiB for its offsets to fit.
func Parse(data []byte) (*Tree, error) {
	r := reader{
		// Most documents have about a node to a tag, and no tag is shorter than <a/>.
		tree:   newBuilder(min(bytes.Count(data, []byte("<")), len(data)/len("<a/>"))),
		scopes: map[string][]string{"xml": {"http://www.w3.org/XML/1998/namespace"}},
	}
	if err := r.read(newDecoder(data)); err != nil {
		return nil, err
	}
	return r.tree.finish(), nil
}

// newDecoder lets a byte order mark outrank the declared encoding, since UTF-16
// must be decoded before its declaration can be read.
func newDecoder(data []byte) *xml.Decoder {
	decoded := bytes.HasPrefix(data, []byte("\uFEFF")) || bytes.HasPrefix(data, []byte("\xFE\xFF")) || bytes.HasPrefix(data, []byte("\xFF\xFE"))
	if decoded {
		data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // Bad bytes are replaced.
	}
	decoder := xml.NewDecoder(bytes.NewReader(data))
	decoder.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		if decoded {
			return r, nil
		}
		decoded = true
		return charset.NewReaderLabel(label, r)
	}
	return decoder
}

// reader checks the nesting of tokens and resolves their prefixes. It drops
// comments and processing instructions.
type reader struct {
	tree *builder
	// scopes holds the namespaces of each prefix, innermost last.
	scopes map[string][]string
	// bindings are those of the open elements, innermost last.
	bindings []binding
}

// binding says that an element declares a prefix.
type binding struct {
	element nodeID
	prefix  string
}

// read takes raw tokens, because the others have lost their prefixes.
func (r *reader) read(decoder *xml.Decoder) error {
	for {
		token, err := decoder.RawToken()
		switch t := token.(type) {
		case xml.CharData:
			if r.tree.open != rootNode {
				r.tree.addText(t)
			} else if len(bytes.TrimSpace(t)) > 0 {
				return errors.New("there is text outside an element")
			}
		case xml.StartElement:
			r.start(t)
		case xml.EndElement:
			if open := r.tree.nameOf(r.tree.open); open.local != t.Name.Local || open.prefix != t.Name.Space {
				return fmt.Errorf("</%s> does not close the element that is open", t.Name.Local)
			}
			r.end()
		}
		if err == nil {
			continue
		}
		if errors.Is(err, io.EOF) && r.tree.isWhole() {
			return nil
		}
		return err
	}
}

func (r *reader) start(t xml.StartElement) {
	for _, a := range t.Attr {
		if prefix, declares := declaredPrefix(a); declares {
			r.scopes[prefix] = append(r.scopes[prefix], strings.TrimSpace(a.Value))
			r.bindings = append(r.bindings, binding{r.tree.nextNode(), prefix})
		}
	}
	r.tree.openElement(qualifiedName{t.Name.Space, t.Name.Local, r.namespace(t.Name.Space)})
	for _, a := range t.Attr {
		if _, declares := declaredPrefix(a); declares {
			continue
		}
		name := qualifiedName{prefix: a.Name.Space, local: a.Name.Local}
		if name.prefix != "" {
			name.namespace = r.namespace(name.prefix)
		}
		r.tree.addAttribute(name, a.Value)
	}
}

func (r *reader) end() {
	for last := len(r.bindings) - 1; last >= 0 && r.bindings[last].element == r.tree.open; last-- {
		prefix := r.bindings[last].prefix
		r.scopes[prefix], r.bindings = r.scopes[prefix][:len(r.scopes[prefix])-1], r.bindings[:last]
	}
	r.tree.closeElement()
}

func declaredPrefix(a xml.Attr) (prefix string, declares bool) {
	if a.Name.Space == "xmlns" {
		return a.Name.Local, true
	}
	return "", a.Name == xml.Name{Local: "xmlns"}
}

func (r *reader) namespace(prefix string) string {
	if scope := r.scopes[prefix]; len(scope) > 0 {
		return scope[len(scope)-1]
	}
	return ""
}
