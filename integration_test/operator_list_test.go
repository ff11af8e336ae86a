package integration_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestListSelectsByEveryFlag(t *testing.T) {
	s := newStoreScene(t, `store: {custom_status: "For-{{ .raw }}"}`)
	s.erp.Set(func(c testbed.Call) testbed.Reply {
		if c.Body == "pear" {
			return testbed.Reply{Status: 404, Body: "no such fruit"}
		}
		return testbed.Reply{Status: 503}
	})
	s.escalate("apple", "pear")
	s.Publish("orders.created", "plum", "Redrive-Conversation-Id", "c-1")
	entries := s.AwaitEntries(3)
	second := entries[1].StoredAt.Format(time.RFC3339Nano)

	for flags, want := range map[string]string{
		"--flow orders --receiver erp --since 2h": "apple pear plum",
		"--reason HTTP_404,timeout":               "pear",
		"--reason http_5xx --limit 1":             "apple",
		"--custom-status For-plum":                "plum",
		"--conversation c-1":                      "plum",
		"--since " + second:                       "pear plum",
		"--since 2001-02-03 --until " + second:    "apple",
		"--error fruit":                           "pear",
		"--contains pl":                           "apple plum",
		"--until 1d":                              "",
		entries[2].ID + " " + entries[0].Key + " " + entries[2].Key: "apple plum",
	} {
		testbed.Equal(t, flags, s.listedPayloads(strings.Fields(flags)...), want)
	}
}

func TestListKeepsTheOldestFirstAfterAFailedRedrive(t *testing.T) {
	s := newStoreScene(t)
	first := s.escalate("a", "b")[0]
	s.refused(1, "retry "+first.ID)
	rows := s.CLI("list").Lines()
	testbed.Equal(t, "heading", strings.Fields(rows[0]), []string{"KEY", "AGE", "ATTEMPTS", "REASON", "ERROR"})
	testbed.Contains(t, "first row", rows[1], first.Key, " 2 ", "http_503", "HTTP 503")
}

func TestListGroupsErrorsThatDifferInDigits(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Run(`
receivers: {erp: {http: {url: "http://127.0.0.1:1"}, map: 'error("order " + .raw)'}}
flows: {orders: {subjects: ["orders.>"], to: erp}}`)
	for _, payload := range []string{"7", "4711", "x", "12"} {
		bed.Publish("orders.created", payload)
	}
	bed.AwaitEntries(4)
	groups := printedObjects[struct {
		Count         int
		Reason, Error string
	}](t, bed.CLI("list", "--group", "--json"))
	testbed.Equal(t, "groups", fmt.Sprint(len(groups), groups[0].Count, groups[0].Reason), "2 3expression")
	testbed.Contains(t, "masked error", groups[0].Error, "order #")
	testbed.Contains(t, "table", bed.CLI("list", "--group").Lines()[1], "3 ", "orders", "erp", "order #")
}

func TestCommandsFindNamedAndSharedBucketsWithoutTheFlowFile(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t).In("shop")
	erp := testbed.NewReceiver(t, testbed.Status(404))
	const file = `
receivers: {erp: {http: {url: %q}}}
flows:
  a: {subjects: [a], to: erp, store: {bucket: %s}}
  b: {subjects: [b], to: erp, store: {bucket: shared}}
  c: {subjects: [c], to: erp}`
	w := bed.Run(fmt.Sprintf(file, erp.URL, "shared"))
	for i, subject := range []string{"a", "c", "b"} {
		bed.Publish(subject, subject)
		bed.AwaitEventCount("escalated", i+1)
	}
	w.Stop()
	bed.Run(fmt.Sprintf(file, erp.URL, "moved"))
	bed.Publish("a", "a")
	bed.AwaitEventCount("escalated", 4)

	type place struct{ Flow, Bucket string }
	testbed.Equal(t, "entries", printedObjects[place](t, bed.CLI("list", "--json")),
		[]place{{"a", "shared"}, {"c", "shop"}, {"b", "shared"}, {"a", "moved"}})
	erp.Set(testbed.Status(200))
	testbed.Equal(t, "retry", bed.CLI("retry", "--flow", "a").Stdout, "2 delivered\n")
	testbed.Equal(t, "left", printedObjects[place](t, bed.CLI("list", "--json")), []place{{"c", "shop"}, {"b", "shared"}})
}

func TestShowGivesEveryAttemptStoredOrNot(t *testing.T) {
	s := newStoreScene(t)
	s.erp.Set(func(c testbed.Call) testbed.Reply {
		return testbed.Reply{Status: 503, Body: fmt.Sprint("refusal ", c.Attempt, " \x1b[2J\u009b")}
	})
	const payload = "\xff\x00\x1b]0;title\a"
	e := s.escalate(payload)[0]
	s.refused(1, "retry --all")
	testbed.Equal(t, "payload", s.CLI("show", e.ID, "--payload").Stdout, payload)
	stored := s.CLI("show", e.Key).Stdout
	testbed.Contains(t, "stored message", stored, "escalated", "orders.created", `refusal 1 \x1b[2J\u009b`, "refusal 2", "ff 00 1b")

	s.erp.Set(testbed.Status(200))
	s.CLI("retry", e.ID)
	result := s.CLI("show", e.ID, "--json")
	shown := printedObjects[testbed.Entry](t, result)[0]
	testbed.Equal(t, "delivered message", fmt.Sprint(shown.Status, len(shown.History), shown.History[2].StatusCode), "completed3 200")
	if strings.ContainsAny(stored+result.Stdout, "\x1b\a\u009b") {
		t.Errorf("control characters in %q", stored+result.Stdout)
	}
	s.refused(1, "show --payload "+e.ID, "not in the data store")
}

func TestBadInputIsNamedAndChangesNothing(t *testing.T) {
	s := newStoreScene(t)
	before := s.escalate("a")
	id := before[0].ID
	s.erp.Set(testbed.Status(200))
	empty := testbed.WriteFile(t, "empty", "")
	for _, c := range []struct {
		code           int
		command, names string
	}{
		{1, "retry " + id + " nope", `"nope"`},
		{1, "discard --yes " + id + " orders.erp.nope", `"orders.erp.nope"`},
		{1, "show nope", `"nope"`},
		{1, "list --flow ordres", `"ordres"; the flows are orders`},
		{1, "retry --receiver crm", `"crm"; the receivers are erp`},
		{1, "pause ordres", `"ordres"`},
		{1, "edit " + id + " --payload missing.json", "missing.json"},
		{2, "edit " + id + " --payload " + empty, "is empty"},
		{2, "discard --yes orders.erp.*", `"orders.erp.*"`},
		{2, "discard --yes --flow *", `"*"`},
		{2, "discard --yes --flow=", "empty"},
		{2, "discard --yes --limit 0", "--limit"},
		{2, "discard --yes", "--all"},
		{2, "discard --all", "--yes"},
		{2, "retry", "--all"},
		{2, "retry --all --rate 0/s", "--rate"},
		{2, "retry --reason http503", `"http503"`},
		{2, "retry --since yesterday", `"yesterday"`},
		{2, "retry --since 1h --until 2h", "is not before"},
	} {
		testbed.Equal(t, "stdout of "+c.command, s.refused(c.code, c.command, c.names).Stdout, "")
	}
	testbed.Equal(t, "entries", s.Entries(), before)
	testbed.Contains(t, "another namespace", s.In("typo").Try("status").Stderr, `"typo"`, "REDRIVE_NAMESPACE")
}
