package flows

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// DefaultNamespace begins Redrive's own subjects, streams and buckets.
const DefaultNamespace = "redrive"

var nameForm = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// Prepare gives a validated copy with its defaults filled in and its expressions
// compiled. The empty namespace is DefaultNamespace. A prepared Config can be
// prepared again, for any namespace. The error is Problems.
func (c *Config) Prepare(namespace string) (*Config, error) {
	if c == nil {
		c = &Config{}
	}
	return c.prepare(namespace, &report{origin: c.origin})
}

// Single is the configuration of one HTTP flow, whose flow and receiver are both
// named default. The URL is taken as text, and zero stands for a default. It is
// checked by Prepare.
func Single(subjects []string, url string, attempts int, delay time.Duration) *Config {
	const name = "default"
	address := &Template{source: pieces{{text: url, variable: "REDRIVE_RECEIVER_URL"}}}
	return &Config{
		Receivers: map[string]*Receiver{name: {HTTP: &HTTP{URL: address}}},
		Flows: map[string]*Flow{name: {
			Subjects: subjects,
			To:       []string{name},
			Retry:    Retry{Attempts: attempts, Delay: delay},
		}},
	}
}

// preparation checks and copies one Config. Files and structs both pass through
// it, so every rule is here and none is in the decoder.
type preparation struct {
	*report
	namespace string
	*Config
	subjectCount int
}

func (c *Config) prepare(namespace string, r *report) (*Config, error) {
	p := preparation{report: r, namespace: cmp.Or(namespace, DefaultNamespace), Config: &Config{
		Namespaces: map[string]string{},
		Receivers:  map[string]*Receiver{},
		Flows:      map[string]*Flow{},
		origin:     r.origin,
	}}
	if !nameForm.MatchString(p.namespace) {
		return nil, Problems{{Key: "namespace", Message: notAName(p.namespace)}}
	}
	p.xmlNamespaces(c.Namespaces)
	for _, name := range names(&p, "receivers", c.Receivers) {
		p.Receivers[name] = p.receiver(name, valueOf(c.Receivers[name]))
	}
	for _, name := range names(&p, "flows", c.Flows) {
		p.Flows[name] = p.flow(name, valueOf(c.Flows[name]))
	}
	if len(c.Flows) == 0 {
		p.add("flows", `there is no flow; add one, such as orders: {subjects: ["orders.>"], to: erp}`)
	}
	if p.subjectCount <= maxSubjects && len(p.Flows) <= maxSubjects {
		p.checkOverlaps()
		p.checkLoops()
	}
	if err := p.err(); err != nil {
		return nil, err
	}
	return p.Config, nil
}

func (p *preparation) xmlNamespaces(given map[string]string) {
	for _, prefix := range sortedKeys(given) {
		if prefix == "" || strings.ContainsAny(prefix, ":/ ") || given[prefix] == "" {
			p.add("namespaces."+prefix, `needs a plain prefix and a namespace, such as so: "urn:sales-order"`)
		}
		p.Namespaces[prefix] = given[prefix]
	}
}

// names checks the keys of receivers or flows, and gives them in order.
func names[T any](p *preparation, section string, named map[string]T) []string {
	all, seen := sortedKeys(named), map[string]string{}
	for _, name := range all {
		if !nameForm.MatchString(name) {
			p.add(section+"."+name, "%s", notAName(name))
		}
		// Streams and consumers are folders on the server, whose file system may
		// not tell the two apart.
		if other, clash := seen[strings.ToLower(name)]; clash {
			p.add(section+"."+name, "differs from %q in letter case only; rename one", other)
		}
		seen[strings.ToLower(name)] = name
	}
	return all
}

func notAName(text string) string {
	return `"` + text + `" is not a name; use up to 64 letters, digits, _ and -, beginning with a letter or a digit`
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
