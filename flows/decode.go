package flows

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// maxExpanded bounds the file with its aliases written out. Each key and value
// counts nodeSize beside its text.
const (
	maxExpanded = 4 << 20
	nodeSize    = 16
)

// decoder fills a Config from YAML by its fields' key tags. It checks forms and
// notes lines; what values mean is left to preparation.
type decoder struct {
	*report
	env      lookup
	expanded int
	// secrets gathers what the current http section takes from the environment.
	secrets []string
}

// refuse reports a value that cannot be read.
func (d *decoder) refuse(key string, n *yaml.Node, format string, args ...any) {
	if !d.exhausted() {
		d.addAt(n.Line, key, fmt.Sprintf(format, args...))
	}
	d.unread[key] = true
}

func (d *decoder) exhausted() bool { return d.expanded > maxExpanded }

// enter follows an alias and counts the node. It gives nil past the limit.
func (d *decoder) enter(key string, n *yaml.Node) *yaml.Node {
	if d.exhausted() {
		return nil
	}
	target := n
	if n.Kind == yaml.AliasNode {
		target = n.Alias
	}
	if d.expanded += nodeSize + len(target.Value); d.exhausted() {
		d.addAt(n.Line, key, fmt.Sprintf("with its aliases written out the file is larger than %d MiB; use fewer of them", maxExpanded>>20))
		return nil
	}
	return target
}

// value reads n into v, and reports whether the file gives a value there.
func (d *decoder) value(key string, n *yaml.Node, v reflect.Value) bool {
	if n = d.enter(key, n); n == nil {
		return false
	}
	switch {
	case n.Tag != "" && !strings.HasPrefix(n.Tag, "!!") || n.Tag == "!!binary":
		d.refuse(key, n, "has a YAML tag, which Redrive does not read; put a value that begins with ! in quotes, and write a variable as ${NAME}")
	case isSection(v.Type()):
		d.section(key, n, v)
	case v.Kind() == reflect.Map:
		d.named(key, n, v)
	case v.Kind() == reflect.Slice:
		d.list(key, n, v)
	default:
		return d.scalar(key, n, v)
	}
	return true
}

func (d *decoder) section(key string, n *yaml.Node, v reflect.Value) {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	fields, known := keyedFields(v.Type()), keysOf(v.Type())
	for _, m := range d.members(key, n, "keys, such as "+known[0]) {
		switch i := slices.Index(known, m.name); {
		case i >= 0:
			d.lines[childKey(key, m.name)] = m.line
			d.value(childKey(key, m.name), m.value, v.FieldByIndex(fields[i].Index))
		case key != "" || !strings.HasPrefix(m.name, "x-"): // Those are for anchors.
			d.unknown(key, m, known)
		}
	}
	d.finish(v.Addr().Interface())
}

func (d *decoder) unknown(key string, m member, known []string) {
	advice := suggest(m.name, known)
	meant, homes := closest(m.name, known), homesOf(m.name, "", reflect.TypeFor[Config]())
	switch name, _, glued := strings.Cut(m.name, ":"); {
	case glued: // What follows is a value, and may be a secret.
		meant, m.name, advice = name, name+":…", "put a space after the colon"
	case len(homes) > 0 && !strings.EqualFold(strings.TrimSuffix(meant, "s"), strings.TrimSuffix(m.name, "s")):
		meant, advice = m.name, "it belongs "+orList(homes)+", so check the indentation"
	}
	d.unread[childKey(key, meant)] = meant != ""
	d.addAt(m.line, key, fmt.Sprintf("unknown key %q; %s", m.name, advice))
}

// finish does what only a file needs, once a section is read.
func (d *decoder) finish(section any) {
	switch s := section.(type) {
	case *HTTP:
		s.environment, d.secrets = d.secrets, nil
	case *TLS:
		for _, path := range []*string{&s.CA, &s.Cert, &s.Key} {
			if *path != "" && !filepath.IsAbs(*path) {
				*path = filepath.Join(filepath.Dir(d.file), *path)
			}
		}
	}
}

// named reads a mapping whose keys the user chooses.
func (d *decoder) named(key string, n *yaml.Node, v reflect.Value) {
	v.Set(reflect.MakeMap(v.Type()))
	for _, m := range d.members(key, n, "names, each with a colon and its value") {
		item := reflect.New(v.Type().Elem()).Elem()
		d.lines[key+"."+m.name] = m.line
		// A header without a value removes that header.
		removes := isNull(m.value) && item.Type() == reflect.TypeFor[*Template]()
		if removes || d.value(key+"."+m.name, m.value, item) {
			v.SetMapIndex(reflect.ValueOf(m.name), item)
		}
	}
}

// list takes one value for a list of one.
func (d *decoder) list(key string, n *yaml.Node, v reflect.Value) {
	items := n.Content
	switch {
	case isNull(n):
		return
	case n.Kind != yaml.SequenceNode:
		items = []*yaml.Node{n}
	case len(items) == 0:
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	}
	for _, node := range items {
		key, item := itemKey(key, v.Len()), reflect.New(v.Type().Elem()).Elem()
		if d.lines[key] = node.Line; d.value(key, node, item) {
			v.Set(reflect.Append(v, item))
		}
	}
}
