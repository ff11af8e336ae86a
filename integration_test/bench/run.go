//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"syscall"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	runLimit  = 5 * time.Minute
	pollEvery = 20 * time.Millisecond
)

// A run is one trial on fresh servers.
type run struct {
	bench *bench
	name  string
	plan
	ctx  context.Context
	fail context.CancelCauseFunc
	js   jetstream.JetStream
	// env is added to the environment of every process.
	env []string

	processes, servers, consumers []*process
	// serverCPU is what the servers had used when the consumers started.
	serverCPU time.Duration
	// figures gets a figure only after the checks that vouch for it.
	figures figures
}

func (b *bench) run(ctx context.Context, t *trial) (_ figures, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, runLimit, fmt.Errorf("not finished in %v", runLimit))
	defer cancel()
	r := &run{bench: b, name: t.name, plan: t.scaled(b.scale), figures: figures{}}
	r.ctx, r.fail = context.WithCancelCause(ctx)
	if r.Dir, err = os.MkdirTemp(b.dir, ""); err != nil {
		return nil, err
	}
	defer r.close()
	script := t.script
	if script == nil {
		script = (*run).deliver
	}
	if err := r.do((*run).startServers, script, (*run).saveProfiles); err != nil {
		return r.figures, fmt.Errorf("%w%s", err, r.lastWords())
	}
	return r.figures, nil
}

// do takes steps until one fails.
func (r *run) do(steps ...func(*run) error) error {
	for _, step := range steps {
		if err := step(r); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) close() {
	if r.js != nil {
		r.js.Conn().Close()
	}
	for _, p := range r.processes {
		p.end(syscall.SIGKILL)
	}
	r.fail(nil)
	_ = os.RemoveAll(r.Dir) // the bench's folder goes in the end too
}

// await tries until there is no error, or the run has failed.
func (r *run) await(try func() error) error {
	for {
		err := try()
		if err == nil {
			return nil
		}
		if cause := r.sleep(pollEvery); cause != nil {
			return fmt.Errorf("%w (waiting because: %w)", cause, err)
		}
	}
}

func (r *run) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
	case <-r.ctx.Done():
	}
	return context.Cause(r.ctx)
}

func (r *run) tally() (tally, error) { return r.awaitTally(func(tally) bool { return true }) }

// awaitTally returns the first tally that is enough. A fault fails the run.
func (r *run) awaitTally(enough func(tally) bool) (t tally, err error) {
	err = r.await(func() error {
		body, err := r.get(r.Addr, "/")
		if err != nil {
			return err
		}
		if err := json.Unmarshal(body, &t); err != nil {
			return err
		}
		if t.Fault != "" {
			r.fail(errors.New(t.Fault))
		} else if enough(t) {
			return nil
		}
		return fmt.Errorf("of %d deliveries, %d are done and %d were refused", r.deliveries(), t.Done, t.Refused)
	})
	return t, err
}

func (r *run) get(addr, path string) ([]byte, error) { return r.call(http.MethodGet, addr, path) }

func (r *run) call(method, addr, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(r.ctx, method, "http://"+addr+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: %s: %.200s", method, path, response.Status, body)
	}
	return body, err
}

// nextPort walks below the range of outgoing connections, which could take a
// port between its choice and its use.
var nextPort = os.Getpid() * 97

func (r *run) freeAddr() string {
	for range 1000 {
		nextPort++
		addr := fmt.Sprint("127.0.0.1:", 10_000+nextPort%20_000)
		if listener, err := net.Listen("tcp", addr); err == nil && listener.Close() == nil {
			return addr
		}
	}
	r.fail(errors.New("no free port on 127.0.0.1"))
	return ""
}
