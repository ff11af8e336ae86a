package testbed

import "strings"

// Env is the environment that points redrive at the bed, followed by extra.
func (b *Bed) Env(extra ...string) []string {
	return append([]string{"NATS_URL=" + b.URL(), "REDRIVE_NAMESPACE=" + b.Namespace}, extra...)
}

// Start runs "redrive run" on a flow file with this text, and returns once the
// worker is ready. Each env is NAME=value, and overrides the bed's own.
func (b *Bed) Start(flowFile string, env ...string) *Process {
	b.t.Helper()
	return b.StartFile(WriteFile(b.t, "flows.yaml", flowFile), env...)
}

// StartFile is Start for a file that exists.
func (b *Bed) StartFile(path string, env ...string) *Process {
	b.t.Helper()
	p := b.Launch(path, env...)
	p.AwaitReady()
	return p
}

// Launch is StartFile without the wait. An empty path gives no file. The
// worker's public URL is its own HTTP address.
func (b *Bed) Launch(path string, env ...string) *Process {
	b.t.Helper()
	args := []string{"run"}
	if path != "" {
		args = append(args, path)
	}
	addr := FreeAddr(b.t)
	env = append([]string{"REDRIVE_HTTP_ADDR=" + addr, "REDRIVE_PUBLIC_URL=http://" + addr}, env...)
	p := Spawn(b.t, Command(b.t, b.Env(env...), args...))
	p.URL = "http://" + addr
	return p
}

// Result is what a command left behind.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Lines splits Stdout into its lines.
func (r Result) Lines() []string {
	return strings.FieldsFunc(r.Stdout, func(c rune) bool { return c == '\n' })
}

// Result waits for the process to end.
func (p *Process) Result() Result {
	p.t.Helper()
	code := p.Wait()
	return Result{Code: code, Stdout: p.Stdout.String(), Stderr: p.Stderr.String()}
}

// Try runs a redrive command against the bed, whatever its exit code.
func (b *Bed) Try(args ...string) Result {
	b.t.Helper()
	return Spawn(b.t, Command(b.t, b.Env(), args...)).Result()
}

// CLI runs a redrive command against the bed, and requires success.
func (b *Bed) CLI(args ...string) Result {
	b.t.Helper()
	result := b.Try(args...)
	if result.Code != 0 {
		b.t.Fatalf("redrive %s: exit code %d", strings.Join(args, " "), result.Code)
	}
	return result
}
