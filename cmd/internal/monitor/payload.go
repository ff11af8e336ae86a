package monitor

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
)

const (
	textShown = 256 << 10
	hexShown  = 4 << 10
	// maxDepth bounds indentation, whose size is the square of the depth.
	maxDepth = 32
)

// payloadView is bytes made readable. Formatting changes only white space.
type payloadView struct {
	// Format is JSON, XML, Text or Binary.
	Format string
	Text   string
	Size   int
	// Shown is the number of bytes that Text stands for.
	Shown int
}

func showPayload(data []byte) *payloadView {
	head := clipBytes(data, textShown)
	v := &payloadView{Format: "Text", Size: len(data), Shown: len(head)}
	text := bytes.TrimPrefix(inUTF8(head), []byte("\uFEFF"))
	if !isText(text) {
		v.Format, v.Shown = "Binary", min(len(data), hexShown)
		v.Text = hex.Dump(data[:v.Shown])
	} else if formatted, ok := indentJSON(text); ok {
		v.Format, v.Text = "JSON", formatted
	} else if formatted, ok := indentXML(text); ok {
		v.Format, v.Text = "XML", formatted
	} else {
		v.Text = string(text)
	}
	return v
}

// clipBytes cuts at a character's start.
func clipBytes(data []byte, limit int) []byte {
	if len(data) <= limit {
		return data
	}
	end := limit
	for end > limit-utf8.UTFMax+1 && !utf8.RuneStart(data[end]) {
		end--
	}
	return data[:end]
}

var declaredEncoding = regexp.MustCompile(`^<\?xml[^>]{0,100}encoding\s*=\s*["']([\w.:-]+)["']`)

// inUTF8 converts XML that declares another encoding.
func inUTF8(data []byte) []byte {
	declared := declaredEncoding.FindSubmatch(data)
	if declared == nil || utf8.Valid(data) {
		return data
	}
	if encoding, err := htmlindex.Get(string(declared[1])); err == nil {
		if text, err := encoding.NewDecoder().Bytes(data); err == nil && !bytes.ContainsRune(text, utf8.RuneError) {
			return text
		}
	}
	return data
}

func isText(data []byte) bool {
	return utf8.Valid(data) && !bytes.ContainsFunc(data, func(r rune) bool {
		return unicode.IsControl(r) && r != '\n' && r != '\r' && r != '\t'
	})
}

// indentJSON takes only objects and arrays, and leaves very deep ones as they are.
func indentJSON(text []byte) (string, bool) {
	text = bytes.TrimSpace(text)
	if len(text) == 0 || text[0] != '{' && text[0] != '[' || jsonDepth(text) > maxDepth {
		return "", false
	}
	var out bytes.Buffer
	err := json.Indent(&out, text, "", "  ")
	return out.String(), err == nil
}

func jsonDepth(text []byte) (deepest int) {
	for i, depth, quoted := 0, 0, false; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == '{' || c == '['):
			depth++
			deepest = max(deepest, depth)
		case !quoted && (c == '}' || c == ']'):
			depth--
		}
	}
	return deepest
}
