//go:build compose

package integration_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestComposeFile(t *testing.T) {
	p := newComposeProject(t)
	p.up(3)
	p.connect()
	p.expectHardened()
	p.sendOrders()

	t.Log("read the bucket")
	keys := strings.Fields(p.run("run", "--rm", "-T", "nats", "kv", "ls", "redrive"))
	testbed.Equal(t, "keys", len(keys), p.hopeless)
	testbed.Contains(t, "entry", p.run("run", "--rm", "-T", "nats", "kv", "get", "redrive", keys[0], "--raw"), `"reason":"http_503"`)
	testbed.Contains(t, "list", p.run("exec", "-T", "worker", "redrive", "list", "--json"), keys[0][strings.LastIndex(keys[0], ".")+1:])

	t.Log("scale down and up")
	p.up(1)
	p.sendOrders()
	p.up(2)
	p.sendOrders()

	t.Log("stop the node that leads the flow")
	stream, err := p.js.Stream(t.Context(), "REDRIVE_FLOW_orders")
	testbed.Must(t, err)
	testbed.Equal(t, "copies", stream.CachedInfo().Config.Replicas, 3)
	p.run("stop", stream.CachedInfo().Cluster.Leader)
	p.sendOrders()

	t.Log("stop in order")
	workers := p.containers("worker")
	p.run("stop", "worker")
	for _, id := range workers {
		testbed.Equal(t, "exit code", p.inspect(id, "{{.State.ExitCode}}"), "0")
	}

	t.Log("start anew on the same volumes, with mail")
	p.run("down")
	p.env = append(p.env, "EXAMPLE=notify-and-retry")
	p.command = append(p.command, "--profile", "mail")
	p.up(1)
	p.sendOrders()
	mailpit := "http://" + p.run("port", "mailpit", "8025")
	testbed.Until(t, "the final mail is there", func() bool {
		_, mail := testbed.Request(http.MethodGet, mailpit+"/api/v1/messages", "")
		return strings.Contains(mail, "escalated after attempt 4")
	})
}

// composeProject is docker-compose.yml, run under a name and on ports of its own.
type composeProject struct {
	t            *testing.T
	command, env []string
	servers      []string
	js           jetstream.JetStream
	// sent counts orders, and hopeless those of them that must end up stored.
	sent, hopeless int
}

func newComposeProject(t *testing.T) *composeProject {
	name := fmt.Sprintf("redrive-test-%d", os.Getpid())
	p := &composeProject{t: t, command: []string{"docker", "compose"}, env: baseImages(t, name)}
	if exec.Command("docker", "compose", "version").Run() != nil {
		p.command = []string{"docker-compose"}
	}
	p.command = append(p.command, "--project-name", name, "--file", "docker-compose.yml")
	port := func(variable string) string {
		addr := testbed.FreeAddr(t)
		p.env = append(p.env, variable+"="+strings.TrimPrefix(addr, "127.0.0.1:"))
		return addr
	}
	p.servers = []string{port("NATS_1_PORT"), port("NATS_2_PORT"), port("NATS_3_PORT")}
	port("MAILPIT_PORT")
	p.env = append(p.env, "RETRY_DELAY=200ms", "EXAMPLE=")
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(p.run("logs", "--no-color", "--tail", "30"))
		}
		p.run("--profile", "mail", "down", "--volumes", "--rmi", "local", "--timeout", "5")
	})
	return p
}

func (p *composeProject) run(args ...string) string {
	p.t.Helper()
	return runTool(p.t, testbed.Root(), p.env, slices.Concat(p.command, args)...)
}

func (p *composeProject) containers(service string) []string {
	p.t.Helper()
	return strings.Fields(p.run("ps", "-q", service))
}

func (p *composeProject) inspect(id, format string) string {
	p.t.Helper()
	return runTool(p.t, "", nil, "docker", "inspect", "--format", format, id)
}

// up returns once that many workers pass the image's health check.
func (p *composeProject) up(workers int) {
	p.t.Helper()
	p.run("up", "--build", "--detach", "--scale", fmt.Sprint("worker=", workers))
	ids := p.containers("worker")
	testbed.Equal(p.t, "workers", len(ids), workers)
	for _, id := range ids {
		testbed.Until(p.t, "the worker is healthy", func() bool { return p.inspect(id, "{{.State.Health.Status}}") == "healthy" })
	}
}

func (p *composeProject) connect() {
	nc, err := nats.Connect(strings.Join(p.servers, ","), nats.MaxReconnects(-1), nats.ReconnectWait(200*time.Millisecond), nats.IgnoreDiscoveredServers())
	testbed.Must(p.t, err)
	p.t.Cleanup(nc.Close)
	p.js, err = jetstream.New(nc)
	testbed.Must(p.t, err)
}

func (p *composeProject) expectHardened() {
	t := p.t
	for _, id := range strings.Fields(p.run("ps", "-q")) {
		hosts := p.inspect(id, "{{range .NetworkSettings.Ports}}{{range .}}{{.HostIp}} {{end}}{{end}}")
		testbed.Equal(t, "addresses other than loopback", strings.TrimSpace(strings.ReplaceAll(hosts, "127.0.0.1", "")), "")
	}
	worker := p.containers("worker")[0]
	testbed.Equal(t, "user", p.inspect(worker, "{{.Config.User}}"), "65532:65532")
	status, _ := testbed.Request(http.MethodGet, "http://"+p.run("port", "worker", "8484")+"/readyz", "")
	testbed.Equal(t, "/readyz on the published port", status, http.StatusOK)

	bare := testbed.Spawn(t, exec.Command("docker", "run", "--rm", "--network", "none", p.inspect(worker, "{{.Image}}"))).Result()
	testbed.Equal(t, "exit code of the image without settings", bare.Code, 1)
	testbed.Contains(t, "its error", bare.Stderr, "NATS_URL: not set")
}

// sendOrders publishes orders that succeed, succeed on a retry and never do, and
// returns when the receiver has accepted the first two kinds and the rest is stored.
func (p *composeProject) sendOrders() {
	p.t.Helper()
	acceptedBefore := p.accepted()
	const each = 5
	for range each {
		for _, fail := range []int{0, 1, 99} {
			p.sent++
			order := fmt.Sprintf(`{"id":%d,"fail":%d}`, p.sent, fail)
			p.eventually(func(ctx context.Context) error {
				_, err := p.js.Publish(ctx, "orders.created", []byte(order), jetstream.WithMsgID(order))
				return err
			})
		}
	}
	p.hopeless += each
	p.awaitMessages("KV_redrive", p.hopeless)
	p.awaitMessages("REDRIVE_ESCALATIONS", p.hopeless)
	p.awaitMessages("REDRIVE_FLOW_orders", 0)
	testbed.Equal(p.t, "orders that the receiver accepted", p.accepted()-acceptedBefore, 2*each)
}

// accepted counts the different messages in the sample receiver's log.
func (p *composeProject) accepted() int {
	ids := map[string]bool{}
	for line := range strings.Lines(p.run("logs", "--no-color", "receiver")) {
		if _, rest, _ := strings.Cut(line, `"id":"`); strings.Contains(rest, `"status":200`) {
			id, _, _ := strings.Cut(rest, `"`)
			ids[id] = true
		}
	}
	return len(ids)
}

func (p *composeProject) awaitMessages(name string, want int) {
	p.t.Helper()
	p.eventually(func(ctx context.Context) error {
		stream, err := p.js.Stream(ctx, name)
		if err == nil && stream.CachedInfo().State.Msgs != uint64(want) {
			err = fmt.Errorf("%s holds %d messages, want %d", name, stream.CachedInfo().State.Msgs, want)
		}
		return err
	})
}

// eventually gives each try little time: a request during an election gets no answer.
func (p *composeProject) eventually(try func(context.Context) error) {
	p.t.Helper()
	testbed.Eventually(p.t, func() error {
		ctx, cancel := context.WithTimeout(p.t.Context(), 3*time.Second)
		defer cancel()
		return try(ctx)
	})
}
