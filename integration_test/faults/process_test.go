//go:build faults

package faults

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// process is a worker or a server through all its lives, which share a log file.
type process struct {
	run  *run
	name string
	// command and env start it, and health is a URL that succeeds once it serves.
	command, env []string
	web, health  string

	cmd    *exec.Cmd
	exited chan struct{}
}

func (p *process) logFile() string { return filepath.Join(p.run.dir, p.name+".log") }

func (p *process) start() {
	log, err := os.OpenFile(p.logFile(), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	testbed.Must(p.run.t, err)
	defer log.Close()
	cmd, exited := exec.CommandContext(p.run.ctx, p.command[0], p.command[1:]...), make(chan struct{})
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.run.dir, append([]string{}, p.env...), log, log
	testbed.Must(p.run.t, cmd.Start())
	p.cmd, p.exited = cmd, exited
	p.run.background.Go(func() {
		_ = cmd.Wait() // ProcessState has the exit code.
		close(exited)
	})
}

func (p *process) signal(s syscall.Signal) {
	p.run.t.Helper()
	p.requireAlive()
	p.run.note("%s: %v", p.name, s)
	testbed.Must(p.run.t, p.cmd.Process.Signal(s))
}

// end sends a signal and returns the exit code.
func (p *process) end(s syscall.Signal) int {
	p.signal(s)
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.run.t.Fatalf("%s still runs %v after the signal %q", p.name, patience, s)
	}
	p.exited = nil
	return p.cmd.ProcessState.ExitCode()
}

// requireAlive ends the test if the process has ended without being told to.
func (p *process) requireAlive() {
	select {
	case <-p.exited:
		log, _ := os.ReadFile(p.logFile())
		p.run.t.Fatalf("%s ended by itself (%v):\n%s", p.name, p.cmd.ProcessState, log[max(0, len(log)-4000):])
	default:
	}
}

func (p *process) healthy() error {
	_, err := get(p.web + p.health)
	return err
}

func (p *process) awaitHealth() {
	strikes := p.run.strikes
	allKilled := len(strikes) > 0 && strikes[len(strikes)-1].kind == "kill-servers"
	switch err := p.run.poll(p.healthy); {
	case err == nil:
	case allKilled && strings.Contains(err.Error(), "stream catching up"):
		// See "After a cluster stops" in docs/guarantees.md. No client can mend that.
		p.run.t.Skipf("NATS did not recover a stream, so the run cannot go on: %v", err)
	default:
		p.run.t.Fatalf("waited %v until %s serves: %v", patience, p.name, err)
	}
}
