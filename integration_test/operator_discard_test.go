package integration_test

import (
	"strings"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestDiscardRemovesTheSelectionAndAnnouncesIt(t *testing.T) {
	s := newStoreScene(t)
	entries := s.escalate("keep", strings.Repeat("\xff", 900_000)+"drop", "drop")
	testbed.Equal(t, "output", s.CLI("discard", "--contains", "drop", "--yes").Stdout, "2 discarded\n")
	testbed.Equal(t, "entries", s.Entries(), entries[:1])
	testbed.Equal(t, "parts of objects left", s.StreamInfo("OBJ_redrive_payloads").State.Msgs, 0)
	events := s.Events("discarded")
	testbed.Equal(t, "events", map[string]bool{events[0].Key: true, events[1].Key: true}, map[string]bool{entries[1].Key: true, entries[2].Key: true})
	testbed.Contains(t, "show", s.CLI("show", entries[2].ID).Stdout, "discarded")
}

func TestARedriveInFlightDoesNotUndoADiscard(t *testing.T) {
	for name, discard := range map[string]func(*storeScene, string){
		"redrive discard": func(s *storeScene, key string) { s.CLI("discard", "--yes", key) },
		"KV delete":       func(s *storeScene, key string) { testbed.Must(s.t, s.KV().Delete(s.Context(), key)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStoreScene(t)
			e := s.escalate("a")[0]
			open := make(chan struct{})
			s.erp.Set(func(c testbed.Call) testbed.Reply { testbed.Gate(open)(c); return testbed.Reply{Status: 503} })
			retry := s.spawn("retry", e.ID)
			s.erp.Await(2)
			discard(s, e.Key)
			close(open)
			testbed.Equal(t, "output of retry", retry.Result().Stdout, "1 already gone\n")
			s.AwaitIdle()
			testbed.Equal(t, "entries", len(s.Entries()), 0)
		})
	}
}

func TestADiscardIsNotifiedWithItsPayload(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	erp, ops := testbed.NewReceiver(t, testbed.Status(404)), testbed.NewReceiver(t, testbed.Status(200))
	file := storeFlow(erp, "notify: [{events: [discarded], to: ops}]")
	bed.Run(strings.Replace(file, "flows:", "  ops: {http: {url: "+ops.URL+"}, map: '.event + .raw'}\nflows:", 1))
	bed.Publish("orders.created", " order 7")
	bed.AwaitEventCount("escalated", 1)
	bed.CLI("discard", "--all", "--yes")
	ops.AwaitBody("discarded order 7")
}

func TestStrayEntriesAreReportedKeptAndBlockNothing(t *testing.T) {
	s := newStoreScene(t)
	s.worker.Stop()
	removed := s.Run(strings.ReplaceAll(s.file, "orders", "old"))
	s.Publish("old.created", "of a removed flow")
	s.AwaitEventCount("escalated", 1)
	removed.Stop()
	_, err := s.KV().PutString(s.Context(), "orders.erp.junk", "not JSON")
	testbed.Must(t, err)
	strays := s.Entries()
	s.Run(s.file)
	s.PublishMany("orders.created", 100)
	s.AwaitEventCount("escalated", 101)

	testbed.Equal(t, "rows", len(s.refused(0, "list", "orders.erp.junk", "unreadable").Lines()), 102)
	s.refused(1, "show junk", "unreadable")
	s.erp.Set(testbed.Status(200))
	result := s.refused(1, "retry --all", "orders.erp.junk", "no live replica runs the flow old")
	testbed.Equal(t, "output", result.Stdout, "100 delivered, 1 skipped, 1 unreadable\n")
	testbed.Equal(t, "entries", s.Entries(), strays)
	testbed.Contains(t, "status", s.CLI("status").Stdout, "old.erp: 1 message left behind")

	testbed.Equal(t, "discard", s.refused(1, "discard --all --yes", "orders.erp.junk").Stdout, "1 discarded, 1 unreadable\n")
	s.CLI("discard", "--yes", "orders.erp.junk")
	testbed.Equal(t, "entries", len(s.Entries()), 0)
}

func TestShowDoesNotCallAMessageDiscardedWithoutKnowing(t *testing.T) {
	s := newStoreScene(t)
	e := s.escalate("a")[0]
	s.erp.Set(testbed.Status(200))
	s.CLI("retry", e.ID)
	s.AwaitIdle()
	log, err := s.JS.Stream(s.Context(), s.Stream("LOG"))
	testbed.Must(t, err)
	testbed.Must(t, log.Purge(s.Context()))
	testbed.Contains(t, "show", s.CLI("show", "--json", e.ID).Stdout, `"status":"removed"`)
}
