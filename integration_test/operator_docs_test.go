//go:build slow

package integration_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// documentedTask is a shell block of docs/operations.md, in a scene with one entry.
type documentedTask struct {
	*storeScene
	entry  testbed.Entry
	script string
	dir    string
}

func (d *documentedTask) run(script string) string {
	d.t.Helper()
	cmd := exec.Command("bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir = d.dir
	cmd.Env = d.Env("ID="+d.entry.ID, "KEY="+d.entry.Key, "HOME="+d.dir, "GORACE=atexit_sleep_ms=0",
		"PATH="+filepath.Dir(testbed.Binary(d.t))+string(os.PathListSeparator)+os.Getenv("PATH"))
	result := testbed.Spawn(d.t, cmd).Result()
	if result.Code != 0 {
		d.t.Fatalf("exit code %d from:\n%s", result.Code, script)
	}
	return result.Stdout
}

func (d *documentedTask) prints(parts ...string) {
	d.t.Helper()
	testbed.Contains(d.t, d.script, d.run(d.script), parts...)
}

// sibling is the block of another section that uses the same tool.
func (d *documentedTask) sibling(heading string) string {
	for _, script := range documentedScripts(d.t)[heading] {
		if strings.Fields(script)[0] == strings.Fields(d.script)[0] {
			return script
		}
	}
	d.t.Fatalf("no such block under %q", heading)
	return ""
}

func (d *documentedTask) pauseAndResume() {
	d.erp.Set(testbed.Status(200))
	d.run(d.sibling("Pause a flow"))
	d.Publish("orders.created", "paused")
	d.CLI("status")
	testbed.Equal(d.t, "calls", len(d.erp.Calls()), 1)
	d.run(d.sibling("Resume a flow"))
	d.erp.AwaitBody("paused")
}

const documentedPayload = `{"name":"Zoë {{Count}}"}` + "\n"

var documentedEffects = map[string]func(*documentedTask){
	"See the state":       func(d *documentedTask) { d.prints("orders") },
	"Watch escalations":   func(d *documentedTask) { d.prints(`"type":"escalated"`, d.entry.ID) },
	"Find entries":        func(d *documentedTask) { d.prints(d.entry.Key) },
	"Look at one message": func(d *documentedTask) { d.prints("HTTP 503", "Zoë", "Redrive-Attempt") },
	"Save a payload": func(d *documentedTask) {
		for _, d.entry = range d.escalate("\xff\x00\n", strings.Repeat("\xfe", 900_000)) {
			saved := d.run("rm -f order.json\n{\n" + d.script + "} >&2\ncat order.json")
			testbed.Equal(d.t, fmt.Sprint("the ", len(saved), " saved bytes are the payload"), saved == d.Payload(d.entry), true)
		}
	},
	"Redrive": func(d *documentedTask) {
		d.erp.Set(testbed.Status(200))
		d.run(d.script)
		testbed.Equal(d.t, "sent", d.erp.Await(2)[1].Body, documentedPayload)
		testbed.Equal(d.t, "entries", len(d.Entries()), 0)
	},
	"Edit a payload": func(d *documentedTask) {
		d.run("echo mendéd > mended.json\n" + d.script)
		testbed.Equal(d.t, "original", d.Entries()[0].Payload, documentedPayload)
		d.refused(1, "retry --all")
		testbed.Equal(d.t, "sent", d.erp.Await(2)[1].Body, "mendéd\n")
	},
	"Discard": func(d *documentedTask) {
		d.run(d.script)
		testbed.Equal(d.t, "listed", d.listedPayloads(), "")
	},
	"Pause a flow":  (*documentedTask).pauseAndResume,
	"Resume a flow": (*documentedTask).pauseAndResume,
}

// documentedScripts gives the shell blocks of the page by their heading.
func documentedScripts(t *testing.T) map[string][]string {
	page, err := os.ReadFile(filepath.Join(testbed.Root(), "docs", "operations.md"))
	testbed.Must(t, err)
	scripts := map[string][]string{}
	for _, section := range strings.Split(string(page), "\n## ") {
		heading, _, _ := strings.Cut(section, "\n")
		for _, block := range strings.Split(section, "```sh\n")[1:] {
			script, _, _ := strings.Cut(block, "```")
			scripts[heading] = append(scripts[heading], script)
		}
	}
	return scripts
}

func TestEveryCommandOnTheOperationsPageDoesItsTask(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"nats", "jq", "bash"} {
		_, err := exec.LookPath(tool)
		testbed.Must(t, err)
	}
	scripts := documentedScripts(t)
	testbed.Equal(t, "sections with commands", len(scripts), len(documentedEffects))
	for heading, effect := range documentedEffects {
		if len(scripts[heading]) == 0 {
			t.Errorf("no commands under %q", heading)
		}
		for _, script := range scripts[heading] {
			t.Run(heading+"/"+strings.Fields(script)[0], func(t *testing.T) {
				s := newStoreScene(t)
				effect(&documentedTask{s, s.escalate(documentedPayload)[0], script, t.TempDir()})
			})
		}
	}
}
