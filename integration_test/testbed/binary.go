package testbed

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
)

// parallelTests is far above GOMAXPROCS because the tests mostly wait.
const parallelTests = "32"

var binaryDir string

// Main runs a package's tests; call it from TestMain.
func Main(m *testing.M) int {
	// The command line is parsed later, so an explicit -parallel still wins.
	err := flag.Set("test.parallel", parallelTests)
	if err == nil {
		binaryDir, err = os.MkdirTemp("", "redrive-test-")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(binaryDir)
	return m.Run()
}

// Root is the folder of the module.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Example is the path of a file in flows/examples.
func Example(name string) string { return filepath.Join(Root(), "flows", "examples", name) }

// Binary is the path of the redrive command. It is built once, with the race
// detector if the tests have it, unless REDRIVE_TEST_BINARY names one.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	Must(t, err)
	return path
}

var build = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("REDRIVE_TEST_BINARY"); path != "" {
		return path, nil
	}
	// go test caches a result by the files that the test opened, and does not
	// otherwise know that it depends on the command.
	if err := filepath.WalkDir(filepath.Join(Root(), "cmd"), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
		return "", err
	}
	path := filepath.Join(binaryDir, "redrive")
	cmd := exec.Command("go", "build", "-race="+raceSetting(), "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./cmd/redrive")
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building redrive: %w\n%s", err, out)
	}
	return path, nil
})

func raceSetting() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "-race" {
				return s.Value
			}
		}
	}
	return "false"
}
