//go:build linux

package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// A process is a child that should live until its run ends it.
type process struct {
	*exec.Cmd
	// addr is where it answers, and profile where its CPU profile goes, if anywhere.
	addr, profile string
	ending        atomic.Bool
	ended         chan struct{}
}

// command prepares one of roles, or redrive for the empty role. It inherits no
// setting that could tune it or send its traffic elsewhere.
func (r *run) command(role string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.ctx, r.bench.self, args...)
	if role == "" {
		cmd = exec.CommandContext(r.ctx, r.bench.redrive, args...)
	}
	plan, _ := json.Marshal(r.plan) // numbers and strings cannot fail
	cmd.Env = append([]string{roleVariable + "=" + role, planVariable + "=" + string(plan), "NATS_URL=" + r.Servers}, r.env...)
	cmd.Dir, cmd.SysProcAttr = r.Dir, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	return cmd
}

// start runs a process, whose unasked end fails the run.
func (r *run) start(name string, cmd *exec.Cmd, profiled bool) (*process, error) {
	output, err := os.Create(r.file(name + ".log"))
	if err != nil {
		return nil, err
	}
	defer output.Close()
	p := &process{Cmd: cmd, ended: make(chan struct{})}
	if profiled && r.bench.profiles != "" {
		p.profile = filepath.Join(r.bench.profiles, r.name+"."+name+".pprof")
		_ = os.Remove(p.profile) // of an earlier round
	}
	cmd.Stdout, cmd.Stderr, cmd.Env = output, output, append(cmd.Env, "BENCH_PROFILE="+p.profile)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	r.processes = append(r.processes, p)
	go func() {
		defer close(p.ended)
		if err := cmd.Wait(); !p.ending.Load() {
			r.fail(fmt.Errorf("%s ended: %w", name, cmp.Or(err, errors.New("exit status 0"))))
		}
	}()
	return p, nil
}

func (p *process) end(with syscall.Signal) {
	p.ending.Store(true)
	_ = p.Process.Signal(with) // it may have ended already
	<-p.ended
}

// restartProfiles leaves what has happened so far out of the profiles.
func (r *run) restartProfiles() {
	for _, p := range r.processes {
		if p.profile != "" {
			_ = p.Process.Signal(syscall.SIGUSR1)
		}
	}
}

func (r *run) saveProfiles() (err error) {
	for _, p := range r.processes {
		if p.profile == "" {
			continue
		}
		if p.Process.Signal(syscall.SIGUSR2) != nil {
			_ = os.Remove(p.profile + ".part") // the run killed it
			continue
		}
		err = errors.Join(err, r.await(func() error { _, err := os.Stat(p.profile); return err }))
	}
	return err
}

// peakMB reads the high-water mark of a live process's resident memory. The
// figure from wait4 would include that of the parent at the fork.
func peakMB(p *os.Process) (float64, error) {
	proc, err := procfs.NewProc(p.Pid)
	if err != nil {
		return 0, err
	}
	status, err := proc.NewStatus()
	return float64(status.VmHWM) / 1e6, err
}

// cpuTime adds up what the live ones among the processes have used.
func cpuTime(processes []*process) (total time.Duration) {
	for _, p := range processes {
		if proc, err := procfs.NewProc(p.Process.Pid); err == nil {
			stat, _ := proc.Stat()
			total += time.Duration(stat.CPUTime() * float64(time.Second))
		}
	}
	return total
}

// lastWords gives the end of each process's output.
func (r *run) lastWords() string {
	var words strings.Builder
	logs, _ := filepath.Glob(r.file("*.log"))
	for _, path := range logs {
		text, _ := os.ReadFile(path)
		lines := strings.FieldsFunc(string(text), func(c rune) bool { return c == '\n' })
		for _, line := range lines[max(len(lines)-3, 0):] {
			fmt.Fprintf(&words, "\n    %s: %.300s", filepath.Base(path), line)
		}
	}
	return words.String()
}
