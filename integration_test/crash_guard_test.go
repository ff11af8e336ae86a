package integration_test

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/integration_test/testbed"
	"github.com/redrive-nats/redrive/worker"
)

func TestAMessageThatKillsTheProcessIsEscalatedAndItsNeighboursAreNot(t *testing.T) {
	const neighbours = 20
	bed := testbed.New(t)
	file := testbed.OrdersTo("handler: true", "retry: {attempts: 1}")
	bed.Run(file, worker.WithHandler("erp", fatalHandler)).Stop()
	bed.CreateStream(jetstream.StreamConfig{Name: "DONE", Subjects: []string{"done"}})
	payloads := slices.Insert(testbed.Numbers(neighbours), neighbours/2, "panic", "exit")
	bed.PublishEach(len(payloads), func(i int) *nats.Msg { return testbed.Msg("orders.created", payloads[i]) })
	exitCodes := superviseFatalWorker(t, bed.Env("GORACE=atexit_sleep_ms=0 halt_on_error=1", fatalWorkerVariable+"="+testbed.WriteFile(t, "flows.yaml", file)))
	// Only now, so that the ack wait after each crash passes while other tests have their turn.
	t.Parallel()

	exitCodes.Await(t, 3)
	reasons := map[string]string{}
	for _, e := range bed.AwaitEntries(2) {
		reasons[e.Payload] = e.Reason
	}
	bed.AwaitIdle()
	testbed.Equal(t, "reasons", reasons, map[string]string{"panic": "panic", "exit": "crash"})
	testbed.Equal(t, "neighbours delivered", bed.Count("DONE", ">"), neighbours)
	testbed.Equal(t, "escalations", bed.CountEvents("escalated"), 2)
	testbed.Equal(t, "exit codes", slices.Compact(exitCodes.All()), []int{fatalExitCode})
}

// superviseFatalWorker restarts the worker whenever it ends, and records its exit codes.
func superviseFatalWorker(t *testing.T, env []string) *testbed.Record[int] {
	t.Helper()
	var exitCodes testbed.Record[int]
	var log testbed.Log
	var supervisor sync.WaitGroup
	supervisor.Go(func() {
		for restarts := 0; restarts < 10 && t.Context().Err() == nil; restarts++ {
			cmd := exec.CommandContext(t.Context(), os.Args[0])
			cmd.Env, cmd.Stderr = env, &log
			_ = cmd.Run() // The exit code says it all.
			exitCodes.Add(cmd.ProcessState.ExitCode())
		}
	})
	t.Cleanup(func() {
		supervisor.Wait()
		log.ShowOnFailure(t, "the worker")
	})
	return &exitCodes
}

// fatalWorkerVariable names a flow file, and turns the test binary into a
// worker with fatalHandler.
const (
	fatalWorkerVariable = "REDRIVE_TEST_FATAL_WORKER"
	fatalExitCode       = 42
)

func runFatalWorker(path string) error {
	cfg, err := flows.Load(path)
	if err != nil {
		return err
	}
	nc, err := nats.Connect(os.Getenv("NATS_URL"), worker.ConnectOptions()...)
	if err != nil {
		return err
	}
	w, err := worker.New(nc, cfg, worker.WithHandler("erp", fatalHandler), worker.WithLogger(zerolog.New(os.Stderr)))
	if err != nil {
		return err
	}
	return w.Run(context.Background())
}

func fatalHandler(_ context.Context, m *worker.Message) error {
	switch string(m.Data) {
	case "panic":
		panic("out of range")
	case "exit":
		os.Exit(fatalExitCode)
	}
	// Long enough for the neighbours to be running when the process ends.
	time.Sleep(50 * time.Millisecond)
	m.Emit("done", m.Data)
	return nil
}
