//go:build slow

package integration_test

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

const (
	modulePath     = "github.com/redrive-nats/redrive"
	releaseVersion = "v0.987.654"
)

// The tests in this file are not parallel: their compiling would starve the others.

func TestReleaseBuild(t *testing.T) {
	host := runtime.GOOS + "/" + runtime.GOARCH
	platforms := cmp.Or(os.Getenv("PLATFORMS"), "linux/amd64 darwin/arm64 windows/amd64")
	if !strings.Contains(platforms, host) {
		platforms += " " + host
	}
	dist := t.TempDir()
	runTool(t, testbed.Root(), []string{"PLATFORMS=" + platforms}, "bash", ".ci/release", releaseVersion, dist)

	checksums, err := os.ReadFile(filepath.Join(dist, "redrive_"+releaseVersion+"_checksums.txt"))
	testbed.Must(t, err)
	for _, platform := range strings.Fields(platforms) {
		system, arch, _ := strings.Cut(platform, "/")
		name := fmt.Sprintf("redrive_%s_%s_%s", releaseVersion, system, arch)
		if system == "windows" {
			name += ".exe"
		}
		binary, err := os.ReadFile(filepath.Join(dist, name))
		testbed.Must(t, err)
		info, err := buildinfo.Read(bytes.NewReader(binary))
		testbed.Must(t, err)
		testbed.Contains(t, name, info.String(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0")
		testbed.Equal(t, name+" has the version", bytes.Contains(binary, []byte(releaseVersion)), true)
		testbed.Contains(t, "checksums", string(checksums), fmt.Sprintf("%x  %s", sha256.Sum256(binary), name))
		if platform == host {
			expectInstalled(t, filepath.Join(dist, name))
		}
	}
}

func TestInstallFromGit(t *testing.T) {
	env := publishModule(t)

	t.Run("the command", func(t *testing.T) {
		bin := t.TempDir()
		runTool(t, bin, append(env, "GOBIN="+bin), "go", "install", modulePath+"/cmd/redrive@"+releaseVersion)
		expectInstalled(t, filepath.Join(bin, "redrive"))
	})

	t.Run("the library", func(t *testing.T) {
		dir := filepath.Dir(testbed.WriteFile(t, "main.go", handlerProgram))
		runTool(t, dir, env, "go", "mod", "init", "example.com/shop")
		runTool(t, dir, env, "go", "mod", "edit", "-require", modulePath+"@"+releaseVersion)
		runTool(t, dir, env, "go", "build", "-mod=mod", "-o", "shop")
		info, err := buildinfo.ReadFile(filepath.Join(dir, "shop"))
		testbed.Must(t, err)
		if strings.Contains(info.String(), "nats-server") {
			t.Errorf("the program links the NATS server:\n%s", info)
		}

		bed := testbed.New(t)
		shop := testbed.Spawn(t, exec.Command(filepath.Join(dir, "shop"), bed.URL(), testbed.WriteFile(t, "flows.yaml",
			"receivers: {charge: {handler: true}}\nflows: {orders: {subjects: orders.>, to: charge}}")))
		testbed.Eventually(t, func() error {
			_, err := bed.JS.Publish(bed.Context(), "orders.created", []byte("order 7"))
			return err
		})
		shop.Stdout.Await(t, "charged order 7")
	})
}

const handlerProgram = `package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	nc := must(nats.Connect(os.Args[1], worker.ConnectOptions()...))
	w := must(worker.New(nc, must(flows.Load(os.Args[2])), worker.WithHandler("charge",
		func(_ context.Context, m *worker.Message) error {
			fmt.Println("charged", string(m.Data))
			return nil
		})))
	log.Fatal(w.Run(context.Background()))
}
`

// publishModule tags a copy of the working tree in a git repository of its own,
// and returns the environment in which the go command finds the module there.
// That has its own module cache, so that the made-up version does not outlive the test.
func publishModule(t *testing.T) []string {
	repo := t.TempDir()
	git := []string{"GIT_DIR=" + repo, "GIT_CONFIG_GLOBAL=" + os.DevNull}
	runTool(t, repo, git, "git", "init", "--quiet", "--bare")
	git = append(git, "GIT_WORK_TREE="+testbed.Root())
	runTool(t, testbed.Root(), git, "git", "add", "--all")
	runTool(t, testbed.Root(), git, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message", "Release")
	runTool(t, testbed.Root(), git, "git", "tag", releaseVersion)
	return append(ownModuleCache(t, t.TempDir()),
		"GONOPROXY="+modulePath, "CGO_ENABLED=0", "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+repo+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+modulePath)
}

// expectInstalled runs a binary in an empty folder, with an empty environment.
func expectInstalled(t *testing.T, binary string) {
	t.Helper()
	start := func(args ...string) *testbed.Process {
		cmd := exec.Command(binary, args...)
		cmd.Dir, cmd.Env = t.TempDir(), anyPorts
		return testbed.Spawn(t, cmd)
	}
	testbed.Contains(t, "version", start("version").Result().Stdout, "redrive "+releaseVersion+" ")
	demo := start("demo")
	demo.Stdout.Await(t, "Try next")
	demo.Stop()
	testbed.Contains(t, "demo", demo.Stdout.String(), "delivered", "retry", "escalated")
}
