package integration_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// oneFlow describes a flow without a file.
func oneFlow(url string) []string {
	return []string{"REDRIVE_SUBJECTS=orders.>", "REDRIVE_RECEIVER_URL=" + url, "REDRIVE_ATTEMPTS=2", "REDRIVE_DELAY=50ms"}
}

// runRedrive runs a command to its end, with only this environment.
func runRedrive(t *testing.T, env []string, args ...string) testbed.Result {
	t.Helper()
	return testbed.Spawn(t, testbed.Command(t, env, args...)).Result()
}

func startEmbedded(t *testing.T, env []string) *testbed.Process {
	t.Helper()
	addr := testbed.FreeAddr(t)
	p := testbed.Spawn(t, testbed.Command(t, append(env, "REDRIVE_HTTP_ADDR="+addr), "run"))
	p.URL = "http://" + addr
	p.AwaitReady()
	return p
}

func TestRunOnTheEmbeddedServer(t *testing.T) {
	t.Parallel()
	erp := testbed.NewReceiver(t, testbed.Status(503))
	addr, data := testbed.FreeAddr(t), t.TempDir()
	env := func(extra ...string) []string {
		return append(append(oneFlow(erp.URL), "REDRIVE_EMBEDDED_ADDR="+addr, "REDRIVE_DATA_DIR="+data, "REDRIVE_HTTP_ADDR=off"), extra...)
	}
	worker := startEmbedded(t, env())

	nc, err := nats.Connect(addr, nats.Timeout(testbed.Patience), nats.NoReconnect())
	testbed.Must(t, err)
	defer nc.Close()
	escalations, err := nc.SubscribeSync("redrive.escalated.default.default.*")
	testbed.Must(t, err)
	testbed.Must(t, nc.Publish("orders.created", []byte("order 7")))
	_, err = escalations.NextMsg(testbed.Patience)
	testbed.Must(t, err)
	testbed.Equal(t, "calls", len(erp.Calls()), 2)

	_, metrics := worker.Get("/metrics")
	testbed.Contains(t, "metrics", metrics, "\nredrive_", "\ngo_goroutines")

	expectRefusal(t, runRedrive(t, env(), "run"), "address already in use", "NATS_URL=nats://"+addr)
	expectRefusal(t, runRedrive(t, env("REDRIVE_EMBEDDED_ADDR=127.0.0.1:0"), "run"), data, "in use by another")

	worker.Kill()
	for line := range strings.Lines(worker.Stderr.String()) {
		testbed.Equal(t, "a JSON log line: "+line, json.Valid([]byte(line)), true)
	}
	worker = startEmbedded(t, env())
	testbed.Contains(t, "entries after kill -9", runRedrive(t, env(), "list", "--json").Stdout, `"payload":"order 7"`)
	worker.Stop()
	expectRefusal(t, runRedrive(t, env(), "list"), addr, "start `redrive run`")
}

func TestRunWaitsForNATS(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, testbed.Config("authorization {user: app, password: hunter2}"), testbed.ConnectWith(nats.UserInfo("app", "hunter2")))
	proxy := testbed.NewProxy(t, bed.Servers[0].Addr)
	proxy.Cut()
	env := append(oneFlow(testbed.NewReceiver(t, testbed.Status(200)).URL), "NATS_URL=nats://app:hunter2@"+proxy.Addr)

	impatient := bed.Launch("", env...)
	impatient.Log.Await(t, "NATS is unreachable; retrying")
	impatient.Stop()

	worker := bed.Launch("", env...)
	health := []string{"REDRIVE_HTTP_ADDR=" + strings.TrimPrefix(worker.URL, "http://")}
	testbed.Contains(t, "/readyz", worker.AwaitNotReady(), "not connected to NATS")
	expectRefusal(t, runRedrive(t, health, "healthcheck"), "not ready")
	proxy.Restore()
	worker.AwaitReady()
	testbed.Equal(t, "exit code of the health check", runRedrive(t, health, "healthcheck").Code, 0)

	proxy.Cut()
	worker.Log.Await(t, "lost the connection to NATS")
	proxy.Restore()
	worker.Log.Await(t, "reconnected to NATS")
	testbed.Equal(t, "the password in the log", strings.Contains(impatient.Log.String()+worker.Log.String(), "hunter2"), false)
}

// expectRefusal requires exit code 1, with the reason on stderr alone.
func expectRefusal(t *testing.T, result testbed.Result, parts ...string) {
	t.Helper()
	testbed.Equal(t, "exit code", result.Code, 1)
	testbed.Equal(t, "stdout", result.Stdout, "")
	testbed.Contains(t, "stderr", result.Stderr, parts...)
}

func TestRunRefusesToStart(t *testing.T) {
	t.Parallel()
	erp := testbed.NewReceiver(t, testbed.Status(200))
	run := func(bed *testbed.Bed, env ...string) testbed.Result {
		return bed.Launch("", append(oneFlow(erp.URL), env...)...).Result()
	}
	for name, test := range map[string]func(*testing.T){
		"wrong settings and a wrong file at once": func(t *testing.T) {
			file := testbed.WriteFile(t, "flows.yaml", "receivers:\n  erp: {handler: true}\nflows:\n  orders:\n    subjects: a\n    to: erq\n    retri: {}\n")
			result := runRedrive(t, []string{"REDRIVE_LOG_LEVEL=loud", "REDRIVE_EMBEDDED_ADDR=off"}, "run", file)
			expectRefusal(t, result, "REDRIVE_LOG_LEVEL: ", "\nNATS_URL: ", "\n"+file+":6: ", "\n"+file+":7: ")
		},
		"no flows": func(t *testing.T) {
			expectRefusal(t, runRedrive(t, anyPorts, "run"), "there is no flows.yaml", "redrive demo")
		},
		"a wrong password": func(t *testing.T) {
			bed := testbed.New(t, testbed.Config("authorization {user: app, password: right}"), testbed.ConnectWith(nats.UserInfo("app", "right")))
			result := run(bed, "NATS_URL=nats://app:hunter2@"+bed.Servers[0].Addr)
			expectRefusal(t, result, "Authorization Violation", "NATS_PASSWORD")
			testbed.Equal(t, "the password in the error", strings.Contains(result.Stderr, "hunter2"), false)
		},
		"no JetStream": func(t *testing.T) {
			expectRefusal(t, run(testbed.New(t, testbed.JetStream("enabled: false"))), "JetStream")
		},
		"subjects of another stream": func(t *testing.T) {
			bed := testbed.New(t)
			bed.CreateStream(jetstream.StreamConfig{Name: "LEGACY", Subjects: []string{"orders.created"}})
			expectRefusal(t, run(bed), "LEGACY")
		},
		"a chosen HTTP port that is taken": func(t *testing.T) {
			expectRefusal(t, run(testbed.New(t), "REDRIVE_HTTP_ADDR="+strings.TrimPrefix(erp.URL, "http://")), "REDRIVE_HTTP_ADDR", "already in use")
		},
		"mail without a mail server": func(t *testing.T) {
			expectRefusal(t, testbed.New(t).Launch(testbed.Example("notify-and-retry.yaml")).Result(), "REDRIVE_SMTP_URL")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}
