package monitor

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"
)

// indentXML puts elements on lines of their own. It copies each token from the
// text, because an encoder would rewrite prefixes, quotes and entities.
func indentXML(text []byte) (string, bool) {
	if text = bytes.TrimSpace(text); !bytes.HasPrefix(text, []byte("<")) {
		return "", false
	}
	d := xml.NewDecoder(bytes.NewReader(text))
	d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // it is UTF-8 by now
	var out xmlLines
	for {
		from := d.InputOffset()
		token, err := d.Token()
		if err != nil {
			return out.String(), errors.Is(err, io.EOF)
		}
		out.add(token, text[from:d.InputOffset()])
	}
}

type xmlLines struct {
	strings.Builder
	depth int
	// leaf says that the open element has only text so far, and blank is its white space.
	leaf  bool
	blank []byte
}

func (l *xmlLines) add(token xml.Token, source []byte) {
	switch token.(type) {
	case xml.StartElement:
		l.line(source)
		l.depth, l.leaf = l.depth+1, true
	case xml.EndElement:
		if l.depth--; l.leaf {
			l.Write(l.blank)
			l.Write(source)
		} else {
			l.line(source)
		}
		l.leaf = false
	case xml.CharData:
		if len(bytes.TrimSpace(source)) == 0 {
			l.blank = source
			return
		}
		l.Write(source)
	default:
		l.line(source)
		l.leaf = false
	}
	l.blank = nil
}

func (l *xmlLines) line(source []byte) {
	if l.Len() > 0 {
		l.WriteString("\n" + strings.Repeat("  ", min(l.depth, maxDepth)))
	}
	l.Write(source)
}
