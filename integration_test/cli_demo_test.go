package integration_test

import (
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// anyPorts keeps a worker with its own server off the default ports.
var anyPorts = []string{"REDRIVE_EMBEDDED_ADDR=127.0.0.1:0", "REDRIVE_HTTP_ADDR=127.0.0.1:0"}

func TestDemoAndItsHints(t *testing.T) {
	t.Parallel()
	temp := t.TempDir()
	demo := testbed.Spawn(t, testbed.Command(t, append(anyPorts, "TMPDIR="+temp), "demo"))
	demo.Stdout.Await(t, "open the monitor")
	shown := demo.Stdout.String()
	testbed.Contains(t, "demo", shown, "order-1001  delivered  on attempt 1", "order-1002  retry      attempt 1: HTTP 503",
		"order-1003  escalated  attempt 3: HTTP 503")

	status, _ := testbed.Request(http.MethodGet, regexp.MustCompile(`Monitor +(\S+)`).FindStringSubmatch(shown)[1]+"/readyz", "")
	testbed.Equal(t, "/readyz at the monitor's address", status, http.StatusOK)

	_, hints, _ := strings.Cut(shown, "Try next")
	script := regexp.MustCompile(`(?m)^  .+\n`).FindAllString(hints, -1)
	_, missing := exec.LookPath("nats")
	if missing != nil {
		t.Log("the nats CLI is not installed, so its hints are not run")
		script = append([]string{"nats() { :; }\n"}, script...)
	}
	shell := exec.Command("sh", "-ec", strings.Join(script, ""))
	shell.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}
	result := testbed.Spawn(t, shell).Result()
	testbed.Equal(t, "exit code of the hints", result.Code, 0)
	testbed.Contains(t, "output of the hints", result.Stdout, "the warehouse system is not answering")
	demo.Stdout.Await(t, "order-1003  delivered  by a redrive")
	if missing == nil {
		demo.Stdout.Await(t, "order-7     delivered  on attempt 3")
	}

	demo.Stop()
	testbed.Equal(t, "stderr", demo.Stderr.String(), "")
	left, err := os.ReadDir(temp)
	testbed.Must(t, err)
	testbed.Equal(t, "files left behind", len(left), 0)
}

func TestDemoKeepsAwayFromTheUsersServer(t *testing.T) {
	t.Parallel()
	users := testbed.NewProxy(t, testbed.FreeAddr(t))

	env := []string{"REDRIVE_HTTP_ADDR=off", "REDRIVE_EMBEDDED_ADDR=" + users.Addr, "NATS_URL=" + users.Addr}
	result := testbed.Spawn(t, testbed.Command(t, env, "demo", "--for", "100ms")).Result()
	testbed.Equal(t, "exit code", result.Code, 0)
	testbed.Contains(t, "demo", result.Stdout, "NATS     nats://127.0.0.1:", "Delivered: ")
	testbed.Equal(t, "names the taken address", strings.Contains(result.Stdout, users.Addr), false)
	testbed.Equal(t, "connections to it", users.Accepted(), 0)
}
