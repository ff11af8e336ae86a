package store

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redrive-nats/redrive/flows"
)

func TestEverySelection(t *testing.T) {
	f := start(t, small)
	e := []*Entry{sample(0), sample(1), sample(2), large(3, 'z')}
	e[0].Flow, e[0].CustomStatus, e[0].Error = "bills", "Late", "no route"
	e[1].Receiver, e[1].Reason, e[1].ConversationID = "crm", flows.ReasonTimeout, "c-1"
	e[2].OrderKey, e[2].Edits, e[2].Edited, e[2].History[0].ResponseBody = "q", 1, []byte("mended"), "locked"
	f.create(e...)
	for _, c := range []struct {
		q    Query
		want string
	}{
		{Query{}, "0 1 2 3"},
		{Query{Flow: "orders"}, "1 2 3"},
		{Query{Flow: "none"}, ""},
		{Query{Receiver: "erp"}, "0 2 3"},
		{Query{Flow: "orders", Receiver: "erp", Limit: 1}, "2"},
		{Query{Reasons: []flows.Reason{"timeout", "panic"}}, "1"},
		{Query{Reasons: []flows.Reason{"http_4xx", "http_5xx"}}, "0 2 3"},
		{Query{CustomStatus: "Late"}, "0"},
		{Query{Conversation: "c-1"}, "1"},
		{Query{OrderKey: "q"}, "2"},
		{Query{Since: noon.Add(time.Second), Until: noon.Add(3 * time.Second)}, "1 2"},
		{Query{Error: "route"}, "0"},
		{Query{Error: "locked"}, "2"},
		{Query{Contains: `"id":2`}, "2"},
		{Query{Contains: "mended"}, "2"},
		{Query{Contains: "zzz"}, "3"},
		{Query{CreatedBy: e[1].Revision}, "0 1"},
		{Query{AfterRevision: e[1].Revision}, "2 3"},
	} {
		for _, c.q.Detail = range []Detail{Whole, SkipObjects, Summary} {
			if got := strings.ReplaceAll(strings.Join(f.ids(c.q), " "), "id-", ""); got != c.want {
				t.Errorf("%+v gives %q, want %q", c.q, got, c.want)
			}
		}
	}
}

func TestAScanVisitsEachEntryOnceWhileOthersWrite(t *testing.T) {
	eachBucket(t, func(t *testing.T, f *fixture) {
		const count = 500
		entries := f.fill(count)
		visits, n := map[string]int{}, 0
		check(f.Scan(f.ctx, Query{}, func(e *Entry) error {
			visits[e.ID]++
			// One that was visited and one that is still ahead move to the end, and a new one comes.
			for _, moved := range []*Entry{entries[n/2], entries[count-1-n]} {
				check(f.Update(f.ctx, moved))
			}
			f.create(sample(count + n))
			n++
			return nil
		}))
		if len(visits) != count || n != count || visits["id-500"] > 0 {
			t.Fatalf("%d visits to %d entries, want %d", n, len(visits), count)
		}
	})
}

func TestManyKeysDeletedByHandAreLeftOutOfScansAndCounts(t *testing.T) {
	f := start(t, setup{})
	for n, e := range f.fill(3 * singleChecks) {
		if n%2 == 1 {
			check(f.user.Delete(f.ctx, e.String()))
		}
	}
	ids, counted := f.ids(Query{}), must(f.Count(f.ctx, "orders", "erp")).Entries
	if want := 3 * singleChecks / 2; len(ids) != want || counted != want {
		t.Fatalf("scanned %d, counted %d, want %d", len(ids), counted, want)
	}
}

func TestAScanPassesBatchesThatAreFullByBytes(t *testing.T) {
	f := start(t, setup{})
	for n := range 9 {
		e := sample(n)
		e.Payload = []byte(strings.Repeat("x", 900_000))
		f.create(e)
	}
	if ids := f.ids(Query{Detail: Summary}); len(ids) != 9 {
		t.Fatal(ids)
	}
}

func TestABatchMayUseUpItsBytesExactly(t *testing.T) {
	f := start(t, setup{})
	f.fill(3)
	measuring := must(f.kv.openCursor(f.ctx, f.prefix+">", 0, false))
	defer measuring.close()
	check(measuring.start())
	first := must(measuring.receive(f.ctx))

	c := must(f.kv.openCursor(f.ctx, f.prefix+">", 0, false))
	defer c.close()
	c.maxBytes = first.Size()
	if batch, more, err := c.next(f.ctx); len(batch) != 1 || !more || err != nil {
		t.Errorf("got %d records, more = %v, %v; want one and more", len(batch), more, err)
	}
}

func TestUnreadableValuesAreReportedAndBlockNothing(t *testing.T) {
	f := start(t, setup{})
	bad := map[string]string{
		"orders.erp.text": "not JSON", "orders.erp.empty": "", "orders.erp.null": "null", "note": `{"v":1}`,
		"orders.erp.newer": `{"v":2,"payload":""}`, "orders.erp.hollow": `{"v":1}`,
	}
	for key, value := range bad {
		must(f.user.PutString(f.ctx, key, value))
	}
	f.fill(2)
	var reported []*UnreadableError
	ids := f.ids(Query{Unreadable: func(u *UnreadableError) { reported = append(reported, u) }})
	if len(ids) != 2 || len(reported) != len(bad) {
		t.Fatalf("visited %v, reported %v", ids, reported)
	}
	for _, u := range reported {
		check(f.DeleteUnreadable(f.ctx, u))
	}
	if n := f.messages(f.kv); n != 2 {
		t.Fatalf("%d values are left", n)
	}
}

func TestAScanOutlivesItsConsumer(t *testing.T) {
	f := start(t, setup{})
	f.fill(400)
	var ids []string
	check(f.Scan(f.ctx, Query{}, func(e *Entry) error {
		if ids = append(ids, e.ID); len(ids) == 1 {
			bucket := must(f.js.Stream(f.ctx, f.kv.name))
			for name := range bucket.ConsumerNames(f.ctx).Name() {
				check(bucket.DeleteConsumer(f.ctx, name))
			}
		}
		return nil
	}))
	if slices.Sort(ids); len(ids) != 400 || len(slices.Compact(ids)) != 400 {
		t.Fatalf("%d visits", len(ids))
	}
}

func TestACutOffScanIsAnError(t *testing.T) {
	f := start(t, setup{})
	f.fill(400)
	ctx, cancel := context.WithCancel(f.ctx)
	if err := f.Scan(ctx, Query{}, func(*Entry) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	err := f.Scan(f.ctx, Query{}, func(*Entry) error { f.js.Conn().Close(); return nil })
	if err == nil || !strings.Contains(err.Error(), "cut off") {
		t.Errorf("disconnected: %v", err)
	}
}

func TestFindGivesTheKeyOfEachReceiver(t *testing.T) {
	f := start(t, setup{})
	other := sample(1)
	other.Receiver = "crm"
	f.create(sample(1), sample(11), other)
	if keys := must(f.Find(f.ctx, "id-1")); !slices.Equal(keys, []Key{other.Key, sample(1).Key}) {
		t.Error(keys)
	}
	if keys, err := f.Find(f.ctx, "*"); err == nil {
		t.Errorf("a wildcard finds %v", keys)
	}
}
