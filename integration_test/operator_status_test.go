package integration_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

type statusRow struct {
	Kind, Flow, Receiver            string
	Backlog, Held, Stored, Replicas int
	InProgress                      int  `json:"in_progress"`
	BlockedKeys                     int  `json:"blocked_keys"`
	AtCeiling                       bool `json:"at_ceiling"`
	Paused, Outage, Removed         bool
}

// awaitStatus waits for the row of the flow orders and want's receiver, by default erp.
func (s *storeScene) awaitStatus(want statusRow) {
	s.t.Helper()
	want.Kind, want.Flow = "receiver", "orders"
	if want.Receiver == "" {
		want.Receiver = "erp"
	}
	testbed.Eventually(s.t, func() error {
		rows := printedObjects[statusRow](s.t, s.CLI("status", "--json"))
		for _, row := range rows {
			if row == want {
				return nil
			}
		}
		return fmt.Errorf("status is %+v, want %+v", rows, want)
	})
}

func TestStatusFollowsMessagesAndAPauseSurvivesARestart(t *testing.T) {
	s := newStoreScene(t)
	s.escalate("a", "b")
	testbed.Equal(t, "pause", s.CLI("pause", "orders").Stdout, "orders is paused\n")
	testbed.Equal(t, "again", s.CLI("pause", "orders", "--json").Stdout, `{"flow":"orders","paused":true,"changed":false}`+"\n")
	s.worker.Stop()
	s.PublishMany("orders.created", 3)
	testbed.Contains(t, "without workers", s.CLI("status").Stdout, "paused, no replica", "No replica is running")
	s.Run(s.file)
	s.Run(s.file)
	s.awaitStatus(statusRow{Backlog: 3, Stored: 2, Paused: true, Replicas: 2})
	testbed.Equal(t, "ready replicas", strings.Count(s.CLI("status").Stdout, "ready"), 2)
	testbed.Equal(t, "calls", len(s.erp.Calls()), 2)

	open := make(chan struct{})
	s.erp.Set(testbed.Gate(open))
	testbed.Equal(t, "resume", s.CLI("resume", "orders").Stdout, "orders is resumed\n")
	s.awaitStatus(statusRow{InProgress: 3, Stored: 2, Replicas: 2})
	close(open)
	testbed.Must(t, s.KV().Delete(s.Context(), s.Entries()[0].Key))
	s.awaitStatus(statusRow{Stored: 1, Replicas: 2})
}

func TestStatusShowsBlockedKeysAndDiscardReleasesThem(t *testing.T) {
	s := newStoreScene(t, `order: {key: 'header("Queue")'}`)
	s.PublishMany("orders.created", 5, "Queue", "north")
	s.PublishMany("orders.created", 1, "Queue", "south")
	s.awaitStatus(statusRow{Held: 4, Stored: 2, BlockedKeys: 2, Replicas: 1})
	_, blocked, _ := strings.Cut(s.CLI("status").Stdout, "north")
	testbed.Equal(t, "held behind north", strings.Fields(blocked)[0], "4")

	open := make(chan struct{})
	s.erp.Set(testbed.Gate(open))
	s.CLI("discard", "--order-key", "north", "--yes")
	s.awaitStatus(statusRow{Backlog: 3, InProgress: 1, Stored: 1, BlockedKeys: 1, Replicas: 1})
	close(open)
	testbed.Equal(t, "released", testbed.Bodies(s.erp.Await(6)[2:]), []string{"1", "2", "3", "4"})
}

func TestStatusShowsWhatARemovedReceiverLeft(t *testing.T) {
	s := newStoreScene(t)
	s.escalate("a")
	s.worker.Stop()
	s.Run(strings.ReplaceAll(s.file, "erp", "crm"))
	s.awaitStatus(statusRow{Stored: 1, Removed: true})
	s.awaitStatus(statusRow{Receiver: "crm", Replicas: 1})
	s.refused(1, "retry --receiver erp", "receiver erp")
}

func TestStatusShowsTheCeilingOfWaitingMessages(t *testing.T) {
	s := newStoreScene(t)
	s.worker.Stop()
	stream := s.Stream("FLOW_orders")
	config := s.Consumers(stream)[0].Config
	config.MaxAckPending = 2
	_, err := s.JS.UpdateConsumer(s.Context(), stream, config)
	testbed.Must(t, err)
	s.Run(strings.Replace(s.file, "attempts: 1", "delay: 1h", 1))
	s.PublishMany("orders.created", 5)
	s.awaitStatus(statusRow{Backlog: 3, InProgress: 2, AtCeiling: true, Replicas: 1})
	testbed.Contains(t, "status", s.CLI("status").Stdout, "ceiling of waiting messages")
	s.AwaitEventCount("retry", 2)
	testbed.Contains(t, "show", s.CLI("show", s.erp.Calls()[0].ID).Stdout, "retrying", "Next attempt")
}

func TestCompletionOffersTheFlows(t *testing.T) {
	s := newStoreScene(t)
	testbed.Equal(t, "first offer", s.CLI("__complete", "pause", "").Lines()[0], "orders")
}
