package flows

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"
)

const maxMergeDepth = 32

// member is a key of a YAML mapping and its value.
type member struct {
	name  string
	line  int
	value *yaml.Node
}

// members gives a mapping's keys with its merges (<<) resolved. Its own keys win,
// then those of the earlier merge. wants says what the mapping should hold.
func (d *decoder) members(key string, n *yaml.Node, wants string) []member {
	if isNull(n) {
		return nil
	}
	if n.Kind != yaml.MappingNode {
		d.refuse(key, n, "found %s, but this takes %s", shapeOf(n), wants)
		return nil
	}
	m := merger{decoder: d, key: key, taken: map[string]bool{}}
	m.read(n, nil)
	return m.found
}

type merger struct {
	*decoder
	key   string
	found []member
	taken map[string]bool
}

func (m *merger) read(mapping *yaml.Node, within []*yaml.Node) {
	var merges []*yaml.Node
	firstLine := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		name, line := m.enter(m.key, pair[0]), pair[0].Line
		switch {
		case name == nil:
			return
		case name.Kind != yaml.ScalarNode:
			m.refuse(m.key, name, "has %s where a key should be; put a value that begins with { or [ in quotes", shapeOf(name))
		case name.ShortTag() == "!!merge":
			merges = append(merges, pair[1])
		case firstLine[name.Value] > 0:
			m.addAt(line, childKey(m.key, name.Value), fmt.Sprintf("is already given on line %d; keep one of them", firstLine[name.Value]))
		default:
			if firstLine[name.Value] = line; !m.taken[name.Value] {
				m.taken[name.Value] = true
				m.found = append(m.found, member{name.Value, line, pair[1]})
			}
		}
	}
	for _, source := range merges {
		m.merge(source, append(within, mapping))
	}
}

func (m *merger) merge(source *yaml.Node, within []*yaml.Node) {
	switch n := m.enter(m.key, source); {
	case n == nil:
	case slices.Contains(within, n) || len(within) > maxMergeDepth:
		m.refuse(m.key, source, "merges itself, or more than %d levels deep; merge an anchor that stands elsewhere", maxMergeDepth)
	case n.Kind == yaml.MappingNode:
		m.read(n, within)
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			m.merge(item, append(within, n))
		}
	default:
		m.refuse(m.key, source, "<< merges keys, but found %s; give it an alias, such as *defaults", shapeOf(n))
	}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func shapeOf(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "keys and values"
	case yaml.SequenceNode:
		return "a list"
	default:
		return "a single value"
	}
}
