package integration_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// storeScene is a worker whose flow "orders" stores what its receiver "erp"
// refuses at the first attempt. At first it refuses everything.
type storeScene struct {
	*testbed.Bed
	t      *testing.T
	erp    *testbed.Receiver
	file   string
	worker *testbed.Worker
}

// storeFlow gives the scene's flow file, with further keys for the flow.
func storeFlow(erp *testbed.Receiver, flowKeys ...string) string {
	return testbed.OrdersTo(fmt.Sprintf("http: {url: %q}, timeout: 2m", erp.URL), append(flowKeys, "retry: {attempts: 1}")...)
}

func newStoreScene(t *testing.T, flowKeys ...string) *storeScene {
	t.Helper()
	t.Parallel()
	s := &storeScene{Bed: testbed.New(t), t: t, erp: testbed.NewReceiver(t, testbed.Status(503))}
	s.file = storeFlow(s.erp, flowKeys...)
	s.worker = s.Run(s.file)
	return s
}

// escalate stores the payloads one after another, and returns all entries.
func (s *storeScene) escalate(payloads ...string) []testbed.Entry {
	s.t.Helper()
	for _, payload := range payloads {
		before := s.CountEvents("escalated")
		s.Publish("orders.created", payload)
		s.AwaitEventCount("escalated", before+1)
	}
	return s.Entries()
}

func (s *storeScene) escalateMany(n int) {
	s.t.Helper()
	s.PublishMany("orders.created", n)
	s.erp.Await(n)
	s.AwaitEventCount("escalated", n)
	s.AwaitIdle()
}

// refused requires an exit code, and the parts in the command's stderr.
func (s *storeScene) refused(code int, command string, parts ...string) testbed.Result {
	s.t.Helper()
	result := s.Try(strings.Fields(command)...)
	testbed.Equal(s.t, "exit code of "+command, result.Code, code)
	testbed.Contains(s.t, "stderr of "+command, result.Stderr, parts...)
	return result
}

// spawn starts a command without waiting for it.
func (s *storeScene) spawn(args ...string) *testbed.Process {
	return testbed.Spawn(s.t, testbed.Command(s.t, s.Env(), args...))
}

func (s *storeScene) listedPayloads(flags ...string) string {
	s.t.Helper()
	var payloads []string
	for _, e := range printedObjects[testbed.Entry](s.t, s.CLI(append([]string{"list", "--json"}, flags...)...)) {
		payloads = append(payloads, e.Payload)
	}
	return strings.Join(payloads, " ")
}

func printedObjects[T any](t *testing.T, result testbed.Result) []T {
	t.Helper()
	objects := make([]T, len(result.Lines()))
	for i, line := range result.Lines() {
		testbed.Must(t, json.Unmarshal([]byte(line), &objects[i]))
	}
	return objects
}

// callsPerMessage counts messages by the number of calls that each had.
func callsPerMessage(calls []testbed.Call) map[int]int {
	byID, counts := map[string]int{}, map[int]int{}
	for _, c := range calls {
		byID[c.ID]++
	}
	for _, n := range byID {
		counts[n]++
	}
	return counts
}
