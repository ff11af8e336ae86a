package testbed

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Process is a running program, usually redrive. It is killed when the test
// ends; a data race in it fails the test, and a failed test shows its log.
type Process struct {
	// Log is stdout and stderr together.
	Log            Log
	Stdout, Stderr Log
	// URL is the base of a worker's HTTP address.
	URL string

	t      testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
}

// Command prepares redrive with args, in an empty folder. Its environment is
// env alone, as NAME=value, of which the last for a name counts.
func Command(t testing.TB, env []string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Binary(t), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = append([]string{"GORACE=atexit_sleep_ms=0"}, env...)
	return cmd
}

// Spawn starts any command.
func Spawn(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = io.MultiWriter(&p.Stdout, &p.Log), io.MultiWriter(&p.Stderr, &p.Log)
	Must(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // Wait reports the exit code.
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if _, race, found := strings.Cut(p.Log.String(), "WARNING: DATA RACE"); found {
			t.Errorf("data race in %v:%.6000s", cmd.Args, race)
		}
		p.Log.ShowOnFailure(t, fmt.Sprintf("process %d %v", p.PID(), cmd.Args[1:]))
	})
	return p
}

// PID is the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal, such as syscall.SIGSTOP or syscall.SIGCONT.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	Must(p.t, p.cmd.Process.Signal(signal))
}

// Stop sends SIGTERM and requires an orderly end.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	if code := p.Wait(); code != 0 {
		p.t.Fatalf("exit code %d after SIGTERM", code)
	}
}

// Kill is kill -9. It returns once the process is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have ended already.
	<-p.exited
}

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Wait returns the exit code, which is -1 after a signal.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatalf("%v still runs after %v", p.cmd.Args[1:], Patience)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Get requests a path from a worker. The status is 0 if it does not answer.
func (p *Process) Get(path string) (status int, body string) {
	return Request(http.MethodGet, p.URL+path, "")
}

// Page is Get for what must succeed. It asks again while the worker answers that
// NATS is too slow, which a busy machine can cause.
func (p *Process) Page(path string) (body string) {
	p.t.Helper()
	var status int
	Until(p.t, path+" is available", func() bool {
		status, body = p.Get(path)
		return status != http.StatusServiceUnavailable
	})
	Equal(p.t, "status of "+path, status, http.StatusOK)
	return body
}

// AwaitReady returns once /readyz succeeds.
func (p *Process) AwaitReady() {
	p.t.Helper()
	p.awaitReadiness(true)
}

// AwaitNotReady returns what /readyz says once it fails.
func (p *Process) AwaitNotReady() string {
	p.t.Helper()
	return p.awaitReadiness(false)
}

func (p *Process) awaitReadiness(ready bool) (body string) {
	p.t.Helper()
	Eventually(p.t, func() error {
		select {
		case <-p.exited:
			p.t.Fatalf("the worker ended with code %d", p.Wait())
		default:
		}
		var status int
		if status, body = p.Get("/readyz"); status == 0 || (status == http.StatusOK) != ready {
			return fmt.Errorf("/readyz: %d %s", status, body)
		}
		return nil
	})
	return body
}

var client = &http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}

// Request makes an HTTP request, from any goroutine. If there is no answer, the
// status is 0 and the text is the error.
func Request(method, url, body string) (status int, text string) {
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	resp, err := client.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return 0, err.Error()
	}
	return resp.StatusCode, string(data)
}
