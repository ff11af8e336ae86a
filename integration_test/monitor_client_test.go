package integration_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// monitorClient checks every JSON answer against the OpenAPI file, and follows no redirect.
type monitorClient struct {
	t   *testing.T
	url string
}

type monitorAnswer struct {
	status int
	header http.Header
	body   string
}

// ask takes a request such as "GET /api/flows", and headers as name and value.
// It reads again if NATS was too slow.
func (c *monitorClient) ask(request, body string, headers ...string) (answer monitorAnswer) {
	c.t.Helper()
	testbed.Eventually(c.t, func() error {
		if answer = c.askOnce(request, body, headers...); answer.status == 503 && strings.HasPrefix(request, "GET ") {
			return fmt.Errorf("%s: %s", request, answer.body)
		}
		return nil
	})
	return answer
}

func (c *monitorClient) askOnce(request, body string, headers ...string) monitorAnswer {
	c.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	testbed.Must(c.t, err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host, req.Close = req.Header.Get("Host"), true
	client := http.Client{Timeout: testbed.Patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	testbed.Must(c.t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	testbed.Must(c.t, err)
	if resp.Header.Get("Content-Type") == "application/json" {
		c.checkSchema(req, resp.StatusCode, string(data))
	}
	return monitorAnswer{resp.StatusCode, resp.Header, string(data)}
}

// expect requires a status, and texts in the answer.
func (c *monitorClient) expect(status int, request string, parts ...string) string {
	c.t.Helper()
	answer := c.ask(request, "")
	if answer.status != status {
		c.t.Fatalf("%s: status %d, want %d: %.2000s", request, answer.status, status, answer.body)
	}
	testbed.Contains(c.t, request, answer.body, parts...)
	return answer.body
}

func monitorJSON[T any](c *monitorClient, status int, request string) (value T) {
	c.t.Helper()
	testbed.Must(c.t, json.Unmarshal([]byte(c.expect(status, request)), &value))
	return value
}

type monitorTotals struct{ Backlog, Retrying, Waiting, Held, Escalated int }

func (c *monitorClient) awaitTotals(want monitorTotals, completed int) {
	c.t.Helper()
	testbed.Eventually(c.t, func() error {
		o := monitorJSON[struct {
			Totals   monitorTotals
			Activity struct{ Minutes, Hours []struct{ Completed int } }
		}](c, 200, "GET /api/overview")
		sums := [2]int{}
		for i, periods := range [][]struct{ Completed int }{o.Activity.Minutes, o.Activity.Hours} {
			for _, p := range periods {
				sums[i] += p.Completed
			}
		}
		if o.Totals != want || sums != [2]int{completed, completed} {
			return fmt.Errorf("the overview has %+v and %v completed, want %+v and %d", o.Totals, sums, want, completed)
		}
		return nil
	})
}

func (c *monitorClient) checkSchema(req *http.Request, status int, body string) {
	c.t.Helper()
	spec, err := monitorSpec()
	testbed.Must(c.t, err)
	_, pattern := spec.routes.Handler(req)
	schema, described := spec.schemas[pattern+" "+strconv.Itoa(status)]
	if status >= 400 {
		schema = spec.schemas["GET /api/overview default"]
	} else if !described {
		c.t.Fatalf("the OpenAPI file has no answer %d to %s %s", status, req.Method, req.URL.Path)
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(body))
	testbed.Must(c.t, err)
	if err := schema.Validate(value); err != nil {
		c.t.Fatalf("%s %s differs from the OpenAPI file: %v", req.Method, req.URL.Path, err)
	}
}

type openAPISpec struct {
	routes *http.ServeMux
	// schemas is keyed by method, path and status.
	schemas map[string]*jsonschema.Schema
}

var monitorSpec = sync.OnceValues(func() (*openAPISpec, error) {
	text, err := os.ReadFile(filepath.Join(testbed.Root(), "cmd/internal/monitor/openapi.yaml"))
	if err != nil {
		return nil, err
	}
	var whole map[string]any
	var outline struct {
		Paths map[string]map[string]struct {
			Responses map[string]struct {
				Ref     string `yaml:"$ref"`
				Content map[string]any
			}
		}
	}
	for _, into := range []any{&whole, &outline} {
		if err := yaml.Unmarshal(text, into); err != nil {
			return nil, err
		}
	}
	forbidOtherFields(whole)
	compiler, spec := jsonschema.NewCompiler(), &openAPISpec{http.NewServeMux(), map[string]*jsonschema.Schema{}}
	err = compiler.AddResource("openapi.json", whole)
	for path, operations := range outline.Paths {
		for method, operation := range operations {
			pattern := strings.ToUpper(method) + " " + path
			spec.routes.Handle(pattern, http.NotFoundHandler())
			for status, response := range operation.Responses {
				if response.Content["application/json"] != nil {
					response.Ref = "#/paths/" + strings.ReplaceAll(path, "/", "~1") + "/" + method + "/responses/" + status
				}
				if response.Ref != "" && err == nil {
					spec.schemas[pattern+" "+status], err = compiler.Compile("openapi.json" + response.Ref + "/content/application~1json/schema")
				}
			}
		}
	}
	return spec, err
})

// forbidOtherFields makes a field that the file does not describe an error. The
// file itself allows them, so that clients accept later versions.
func forbidOtherFields(node any) {
	object, _ := node.(map[string]any)
	for _, child := range object {
		forbidOtherFields(child)
	}
	if object["properties"] != nil {
		object["additionalProperties"] = false
	}
}
