package flows

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v4"
)

const maxFile = 1 << 20

// Load reads a flow file and prepares it for the default namespace. If the file
// can be read, an error is Problems.
func Load(path string) (*Config, error) { return LoadIn(path, DefaultNamespace) }

// LoadIn is Load for another namespace.
func LoadIn(path, namespace string) (*Config, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the flow file: %w", err)
	}
	return parse(path, data, namespace, os.LookupEnv)
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFile+1))
}

func parse(path string, data []byte, namespace string, env lookup) (*Config, error) {
	r := &report{origin: origin{file: path, lines: map[string]int{}}, unread: map[string]bool{}, text: strings.Split(string(data), "\n")}
	root := parseYAML(data, r)
	if root == nil {
		return nil, r.err()
	}
	var c Config
	d := decoder{report: r, env: env}
	if d.value("", root, reflect.ValueOf(&c).Elem()); d.exhausted() || r.unread[""] {
		return nil, r.err()
	}
	return c.prepare(namespace, r)
}

// parseYAML gives the file's one document, or reports why there is none.
func parseYAML(data []byte, r *report) *yaml.Node {
	if len(data) > maxFile {
		r.addAt(1, "", fmt.Sprintf("the file is larger than %d MiB; share repeated settings with anchors, or split the flows among workers", maxFile>>20))
		return nil
	}
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return cmp.Or(root, &yaml.Node{Kind: yaml.MappingNode, Line: 1})
		case err != nil:
			r.addSyntax(data, err)
			return nil
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			r.addAt(document.Line, "", "a second YAML document begins here; remove the --- and join the two")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

// addSyntax does not quote the line, which may hold a secret.
func (r *report) addSyntax(data []byte, err error) {
	const invalid = "this is not valid YAML: "
	var fault *yaml.LoadError
	if !errors.As(err, &fault) {
		r.addAt(1, "", invalid+err.Error())
		return
	}
	line, message := fault.Mark.Line, invalid+fault.Message
	if line == 0 { // A wrong byte has only an offset.
		line = 1 + bytes.Count(data[:min(fault.Mark.Index, len(data))], []byte("\n"))
	}
	if begun := fault.ContextMark.Line; begun > 0 && begun != line {
		message += fmt.Sprintf(" (%s that begins on line %d)", fault.ContextMsg, begun)
	}
	r.addAt(line, "", message+"; "+syntaxAdvice(fault.Message, r.line(line)))
}

func syntaxAdvice(fault, line string) string {
	switch {
	case strings.Contains(fault, "UTF-"), strings.Contains(fault, "control characters"):
		return "save the file as UTF-8 text"
	case strings.HasPrefix(strings.TrimSpace(line), "```"):
		return "remove the ``` lines that came along from a Markdown page"
	case strings.Contains(fault, "anchor"):
		return "define an anchor (&name) before its alias (*name), and put a value that begins with * in quotes"
	case strings.Contains(fault, "escape"):
		return `put a value that holds \ in single quotes`
	case strings.Contains(line[:len(line)-len(strings.TrimLeft(line, " \t"))], "\t"):
		return "indent with spaces, not tabs"
	}
	return "check the indentation and the brackets, and put quotes around a value that holds any of { } [ ] : # > *"
}
