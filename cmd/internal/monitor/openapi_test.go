package monitor

import (
	"path"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// The black-box tests check each answer against the schemas.
func TestOpenAPIListsExactlyTheEndpointsAndTheirParameters(t *testing.T) {
	type parameter struct {
		Ref      string `yaml:"$ref"`
		Name, In string
	}
	var spec struct {
		Paths      map[string]map[string]struct{ Parameters []parameter }
		Components struct{ Parameters map[string]parameter }
	}
	testbed.Must(t, yaml.Unmarshal(embedded("openapi.yaml"), &spec))
	described, served := map[string][]string{}, map[string][]string{}
	for address, operations := range spec.Paths {
		for method, operation := range operations {
			var names []string
			inPath := 0
			for _, p := range operation.Parameters {
				if p.Ref != "" {
					p = spec.Components.Parameters[path.Base(p.Ref)]
				}
				if p.In == "query" {
					names = append(names, p.Name)
				} else {
					inPath++
					testbed.Contains(t, "the path", address, "{"+p.Name+"}")
				}
			}
			testbed.Equal(t, "path parameters of "+address, inPath, strings.Count(address, "{"))
			described[strings.ToUpper(method)+" "+address] = slices.Sorted(slices.Values(names))
		}
	}
	for _, e := range new(Monitor).endpoints() {
		served[e.pattern] = slices.Sorted(slices.Values(e.parameters))
	}
	testbed.Equal(t, "endpoints", described, served)
}
