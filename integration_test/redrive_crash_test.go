package integration_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestTimersAndAPersonRedriveTogetherWhileAReplicaIsKilled(t *testing.T) {
	s := newStoreScene(t)
	s.escalateMany(100)
	s.worker.Stop()
	open := make(chan struct{})
	s.erp.Set(testbed.Gate(open))
	file := storeFlow(s.erp, "concurrency: 10", "redrive: {every: 1s}")
	victim := s.Start(file)
	s.erp.Await(100 + 10)
	s.Run(file)
	s.Run(file)
	retry := s.spawn("retry", "--all")
	held := s.erp.Await(100 + 30)[100:]
	testbed.Equal(t, "calls at once per entry", callsPerMessage(held), map[int]int{1: 30})

	victim.Kill()
	close(open)
	testbed.Equal(t, "exit code of retry", retry.Wait(), 0)
	s.AwaitEntries(0)
	s.AwaitIdle()
	testbed.Equal(t, "redrives per entry", callsPerMessage(s.erp.Calls()[100:]), map[int]int{1: 90, 2: 10})
}

func TestManyEntriesAreListedAndRedrivenOnceWhileMoreAreWritten(t *testing.T) {
	count := testbed.Size(1500, 200_000)
	s := newStoreScene(t)
	s.erp.Set(func(c testbed.Call) testbed.Reply {
		if c.Attempt == 1 {
			return testbed.Reply{Status: 503}
		}
		return testbed.Reply{}
	})
	s.escalateMany(count)

	var writer sync.WaitGroup
	stop := make(chan struct{})
	defer func() { close(stop); writer.Wait() }()
	writer.Go(func() {
		for i := range count {
			select {
			case <-stop:
				return
			default:
				if _, err := s.JS.Publish(t.Context(), "orders.late", fmt.Append(nil, "late ", i)); err != nil {
					t.Error(err)
				}
			}
		}
	})

	listed, early := map[string]int{}, 0
	for _, e := range printedObjects[struct{ ID, Subject string }](t, s.CLI("list", "--json")) {
		if listed[e.ID]++; listed[e.ID] > 1 {
			t.Fatalf("%s is listed twice", e.ID)
		}
		if e.Subject == "orders.created" {
			early++
		}
	}
	testbed.Equal(t, "listed", early, count)

	retry := s.spawn("retry", "--all")
	redriven := s.erp.AwaitMatching(count, func(c testbed.Call) bool { return c.Attempt > 1 && c.Body[0] != 'l' })
	testbed.Equal(t, "exit code", retry.Wait(), 0)
	testbed.Equal(t, "redrives per entry", callsPerMessage(redriven), map[int]int{1: count})
}

func TestRedrivesWorkOnAReplicatedFullBucket(t *testing.T) {
	t.Parallel()
	s := &storeScene{Bed: testbed.NewCluster(t), t: t, erp: testbed.NewReceiver(t, testbed.Status(503))}
	s.Run(storeFlow(s.erp))
	s.escalateMany(20)
	s.refused(1, "retry --limit 5")
	full := int64(s.StreamInfo("KV_redrive").State.Bytes)
	s.EditStream("KV_redrive", func(c *jetstream.StreamConfig) { c.MaxBytes = full })

	s.erp.Set(testbed.Status(200))
	testbed.Equal(t, "discard", s.CLI("discard", "--limit", "1", "--yes").Stdout, "1 discarded\n")
	testbed.Equal(t, "retry", s.CLI("retry", "--all").Stdout, "19 delivered\n")
	testbed.Equal(t, "values left", s.StreamInfo("KV_redrive").State.Msgs, 0)
}
