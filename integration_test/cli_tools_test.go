//go:build slow || compose

package integration_test

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// runTool runs a build tool to its end, however long that takes, requires
// success, and returns its trimmed output. env adds to the test's own.
func runTool(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// ownModuleCache is the environment in which the go command fills dir with
// modules, from the machine's cache where that has them.
func ownModuleCache(t *testing.T, dir string) []string {
	t.Helper()
	cache, proxy, _ := strings.Cut(runTool(t, testbed.Root(), nil, "go", "env", "GOMODCACHE", "GOPROXY"), "\n")
	return []string{
		"GOMODCACHE=" + dir, "GOPROXY=file://" + cache + "/cache/download," + proxy, "GOSUMDB=off",
		"GOFLAGS=-modcacherw -trimpath", // without paths, the build cache serves both module caches
	}
}
