package flows

import (
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
)

func flowSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("flows.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// eachSection calls visit with every struct of the configuration and its schema.
func eachSection(t reflect.Type, s *jsonschema.Schema, visit func(reflect.Type, *jsonschema.Schema)) {
	switch {
	case s == nil:
	case s.Ref != nil:
		eachSection(t, s.Ref, visit)
	case t.Kind() == reflect.Pointer:
		eachSection(t.Elem(), s, visit)
	case t.Kind() == reflect.Slice:
		eachSection(t.Elem(), s.AnyOf[0], visit)
	case t.Kind() == reflect.Map:
		item, _ := s.AdditionalProperties.(*jsonschema.Schema)
		eachSection(t.Elem(), item, visit)
	case isSection(t):
		visit(t, s)
		for _, field := range keyedFields(t) {
			eachSection(field.Type, s.Properties[field.Tag.Get("key")], visit)
		}
	}
}

func TestTheSchemaAndTheReferenceHaveEveryKey(t *testing.T) {
	reference := contents(t, "../docs/flows.md")
	eachSection(reflect.TypeFor[Config](), flowSchema(t), func(section reflect.Type, s *jsonschema.Schema) {
		if got, want := sortedKeys(s.Properties), slices.Sorted(slices.Values(keysOf(section))); !slices.Equal(got, want) {
			t.Errorf("%s: the schema has %v, want %v", section, got, want)
		}
		for _, key := range keysOf(section) {
			if !regexp.MustCompile("[`.]" + key + "[`.]").MatchString(reference) {
				t.Errorf("the reference lacks %s of %s", key, section)
			}
		}
	})
}

func TestTheSchemaAndTheLoaderAgree(t *testing.T) {
	files := []string{contents(t, everyKey)}
	examples, _ := filepath.Glob("examples/*.yaml")
	for _, path := range examples {
		files = append(files, contents(t, path))
	}
	for keys, values := range map[string][]string{
		"concurrency: %s":                      {"1", `"8"`, "0", "65536", "65537", "many", `"${N:-3}"`},
		"max_bytes: %s":                        {"1024", "1.5 gb", "lots"},
		"events: %s":                           {"ALL", "failures", "none"},
		"retry: {delay: %s}":                   {"1d12h", "5 S", "5", "soon"},
		"retry: {jitter: %s}":                  {"0", "1", "1.1"},
		"retry: {statuses: %s}":                {"503", "[5XX, 401-403]", "200"},
		"retry: {schedule: 1s, %s}":            {"jitter: 0", "delay: 1s", "dealy: 1s"},
		"redrive: {%s}":                        {"every: 1m", "batch: 1", `every: 1m, cron: "@daily"`},
		"redrive: {every: 1m, reasons: %s}":    {"ALL", "[HTTP_5xx, no_receiver]", "bad_luck"},
		"notify: {to: erp, events: %s}":        {"[escalated, retry, completed, waiting, discarded, outage, restored]", "failed"},
		"notify: {to: erp, events: retry, %s}": {"throttle: 5/h", "throttle: 5"},
	} {
		for _, value := range values {
			files = append(files, flowWith(fmt.Sprintf(keys, value)))
		}
	}
	schema := flowSchema(t)
	for _, file := range files {
		var document any
		if err := yaml.Unmarshal([]byte(file), &document); err != nil {
			t.Fatal(err)
		}
		if problems, err := problemsOf(t, file, everyVariable...), schema.Validate(document); (problems == nil) != (err == nil) {
			t.Errorf("%s\nthe loader says: %v\nthe schema says: %v", file, problems, err)
		}
	}
}
