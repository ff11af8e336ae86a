package admin_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/integration_test/testbed"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/admin"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/layout"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// installation has the flows a and b, with the buckets "redrive" and "second",
// and no worker.
type installation struct {
	*admin.Admin
	bed *testbed.Bed
	t   *testing.T
}

var bucketOf = map[string]string{"a": "redrive", "b": "second", "unknown": "redrive"}

func install(t *testing.T) installation {
	t.Parallel()
	bed := testbed.New(t)
	a, err := admin.New(bed.NC, admin.Options{})
	testbed.Must(t, err)
	client, err := broker.New(bed.NC, "")
	testbed.Must(t, err)
	in, shared := installation{a, bed, t}, state.State{Client: client, Names: layout.For("redrive")}
	for _, config := range slices.Concat(shared.Names.Shared(), in.store("redrive").Streams(), in.store("second").Streams()[:1]) {
		config.MaxBytes = 0
		bed.CreateStream(config)
	}
	for _, flow := range []string{"a", "b"} {
		_, err := shared.Register(t.Context(), state.Flow{Name: flow, Stream: flow, To: []string{"erp"}, Buckets: []string{bucketOf[flow]}})
		testbed.Must(t, err)
	}
	return in
}

func (in installation) store(bucket string) *store.Store {
	return store.Open(in.bed.JS, store.Options{Bucket: bucket})
}

func entry(flow string, n int) *store.Entry {
	return &store.Entry{Key: store.Key{Flow: flow, Receiver: "erp", ID: fmt.Sprint(n)}, StoredAt: time.Unix(int64(n+1), 0).UTC()}
}

func (in installation) create(flow string, n int) *store.Entry {
	e := entry(flow, n)
	testbed.Must(in.t, in.store(bucketOf[flow]).Create(in.t.Context(), e))
	return e
}

func ids(entries []admin.Entry) (text string) {
	for _, e := range entries {
		text += e.ID
	}
	return text
}

func TestPagesCoverAllBucketsOnce(t *testing.T) {
	in := install(t)
	for n, flow := range []string{"a", "b", "b", "a", "a", "b"} {
		in.create(flow, n)
	}
	for size, want := range map[int]string{2: "01|23|45|", 4: "0123|45|", 6: "012345|"} {
		got := ""
		for cursor, more := "", true; more; more = cursor != "" {
			page, err := in.Entries(t.Context(), admin.Selection{}, cursor, size)
			testbed.Must(t, err)
			got, cursor = got+ids(page.Items)+"|", page.Next
		}
		testbed.Equal(t, fmt.Sprint("pages of ", size), got, want)
	}
	if _, err := in.Entries(t.Context(), admin.Selection{}, "redrive.x", 2); !errors.As(err, new(admin.InputError)) {
		t.Errorf("a bad cursor gives %v", err)
	}
}

func TestAsOfKeepsRewrittenEntriesAndLeavesOutNewOnes(t *testing.T) {
	in := install(t)
	old := in.create("a", 0)
	counted, err := in.Count(t.Context(), admin.Selection{})
	testbed.Must(t, err)
	testbed.Must(t, in.store("redrive").Update(t.Context(), old))
	in.create("a", 1)
	in.create("b", 2)

	totals, err := in.Discard(t.Context(), admin.Selection{AsOf: counted.AsOf}, nil)
	testbed.Must(t, err)
	testbed.Equal(t, "totals", totals, admin.Totals{admin.Discarded: counted.Entries})
	page, err := in.Entries(t.Context(), admin.Selection{}, "", 9)
	testbed.Must(t, err)
	testbed.Equal(t, "left", ids(page.Items), "12")
}

func TestAnIDWithSeveralEntriesIsNotEditedByGuess(t *testing.T) {
	in := install(t)
	other := entry("a", 7)
	other.Receiver = "crm"
	testbed.Must(t, in.store("redrive").Create(t.Context(), other))
	in.create("a", 7)
	_, err := in.Edit(t.Context(), "7", []byte("new"))
	testbed.Contains(t, "error", fmt.Sprint(err), "a.crm.7 a.erp.7")
	shown, err := in.Show(t.Context(), "7")
	testbed.Must(t, err)
	testbed.Equal(t, "messages and edits", []int{len(shown), shown[0].Entry.Edits, shown[1].Entry.Edits}, []int{2, 0, 0})
}

func TestAStoreTooLargeToSortIsStillCountedAndListed(t *testing.T) {
	in := install(t)
	const count = 10_050
	in.bed.PublishEach(count, func(n int) *nats.Msg {
		e := entry("a", n)
		value, _ := e.MarshalJSON()
		return &nats.Msg{Subject: "$KV.redrive." + e.String(), Data: value}
	})
	in.create("b", count)
	in.create("unknown", count+1)
	testbed.Must(t, in.bed.KV().Delete(t.Context(), "a.erp.0"))

	status, err := in.Status(t.Context(), "")
	testbed.Must(t, err)
	var rows []string
	for _, r := range status.Receivers {
		rows = append(rows, fmt.Sprint(r.Flow, " ", r.Stored, " ", max(r.Oldest.Unix(), 0)))
	}
	testbed.Equal(t, "rows", rows, []string{"(other) 1 0", "a 10049 2", "b 1 10051"})

	var first []admin.Entry
	sel := admin.Selection{Query: store.Query{Limit: 3}}
	testbed.Must(t, in.List(t.Context(), sel, func(e admin.Entry) error { first = append(first, e); return nil }))
	testbed.Equal(t, "first entries", ids(first), "123")

	var progress [2]int
	sel.Query = store.Query{Progress: func(read, total int) { progress = [2]int{read, total} }}
	counted, err := in.Count(t.Context(), sel)
	testbed.Must(t, err)
	testbed.Equal(t, "count", counted.Entries, count+1)
	testbed.Equal(t, "last progress, with the deleted value and its marker", progress, [2]int{count + 3, count + 3})
}
