//go:build faults

package faults

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

var (
	seedFlag     = flag.Uint64("seed", 1, "decides the faults, their targets and which calls fail")
	messagesFlag = flag.Int("messages", 0, "the least number of messages to publish (default: the test's own)")
	faultsFlag   = flag.Int("faults", 0, "the number of faults (default: the test's own)")
	durationFlag = flag.Duration("duration", 0, "the time over which messages and faults are spread (default: the test's own)")
	onlyFlag     = flag.String("only", "", "the kinds of fault to use, with commas between")
	keepFlag     = flag.String("keep", "", "a folder in which logs and the servers' data are kept")
)

// plan describes a run.
type plan struct {
	nodes int
	flows []flow
	// messages over duration is the rate. The load goes on until the last fault is over.
	messages int
	duration time.Duration
	faults   int
	kinds    []fault
	// storeEmpties means that no message is rejected for good.
	storeEmpties bool
}

func (p plan) withFlags(t *testing.T) plan {
	if *messagesFlag < 0 || *faultsFlag < 0 || *durationFlag < 0 {
		t.Fatal("-messages, -faults and -duration cannot be negative")
	}
	if *messagesFlag == 0 && *durationFlag != 0 {
		p.messages = int(float64(p.messages) * durationFlag.Seconds() / p.duration.Seconds())
	}
	p.messages, p.faults, p.duration = cmp.Or(*messagesFlag, p.messages), cmp.Or(*faultsFlag, p.faults), cmp.Or(*durationFlag, p.duration)
	if *onlyFlag != "" {
		all := p.kinds
		p.kinds = nil
		for name := range strings.SplitSeq(*onlyFlag, ",") {
			i := slices.IndexFunc(all, func(f fault) bool { return f.name == name })
			if i < 0 {
				t.Fatalf("-only: this test has no fault %q, only %v", name, all)
			}
			p.kinds = append(p.kinds, all[i])
		}
	}
	return p
}

var binaries string

func TestMain(m *testing.M) {
	var err error
	if binaries, err = os.MkdirTemp("", "redrive-faults-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(binaries)
	m.Run()
}

// build never uses the race detector, which would leave little load to break.
var build = sync.OnceValue(func() error {
	args := []string{"build", "-race=false", "-buildvcs=false", "-o", binaries, "github.com/nats-io/nats-server/v2"}
	if os.Getenv(binaryVariable) == "" {
		args = append(args, "./cmd/redrive")
	}
	cmd := exec.Command("go", args...)
	cmd.Dir = testbed.Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
})

const binaryVariable = "REDRIVE_TEST_BINARY"

func redriveBinary() string {
	return cmp.Or(os.Getenv(binaryVariable), filepath.Join(binaries, "redrive"))
}

func serverBinary() string { return filepath.Join(binaries, "nats-server") }

// folder is where a run keeps its files.
func folder(t *testing.T) string {
	if *keepFlag == "" {
		return t.TempDir()
	}
	testbed.Must(t, os.MkdirAll(*keepFlag, 0o750))
	dir, err := os.MkdirTemp(*keepFlag, t.Name()+"-")
	testbed.Must(t, err)
	t.Log("logs and data are in", dir)
	return dir
}
