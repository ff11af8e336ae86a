package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// eachBucket runs a test on Redrive's own bucket and on those that users bring.
func eachBucket(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	for name, o := range map[string]setup{
		"own":            small,
		"history":        {maxPayload: small.maxPayload, bucket: jetstream.KeyValueConfig{Bucket: "mine", History: 5}},
		"max value size": {domain: "hub", bucket: jetstream.KeyValueConfig{Bucket: "mine", MaxValueSize: small.maxPayload}},
	} {
		t.Run(name, func(t *testing.T) { test(t, start(t, o)) })
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

func TestWritesGoByRevision(t *testing.T) {
	eachBucket(t, func(t *testing.T, f *fixture) {
		e := large(1, 'a')
		f.create(e)
		if must(f.kv.last(f.ctx, f.prefix+e.String())).foreign {
			t.Fatal("the server has not kept the header that tells our writes from others")
		}
		wantError(t, f.Create(f.ctx, large(1, 'b')), ErrExists)
		stale := must(f.Get(f.ctx, e.Key))
		e.Edits, e.Edited = 1, large(1, 'c').Payload
		check(f.Update(f.ctx, e))
		e.Edits, e.Edited = 2, large(1, 'd').Payload
		check(f.Update(f.ctx, e))

		stale.Edits, stale.Edited = 1, large(1, 'e').Payload
		wantError(t, f.Update(f.ctx, stale), ErrChanged)
		wantError(t, f.Delete(f.ctx, stale), ErrChanged)
		f.wantStored(e)
		if r := must(f.kv.last(f.ctx, f.prefix+e.String())); r.foreign || f.messages(f.kv) != 1 {
			t.Fatal("the update is no rollup")
		}
		if n := f.objectCount(); n != 2 {
			t.Fatalf("%d objects, want the payload and the latest edit", n)
		}

		check(f.Delete(f.ctx, e))
		wantError(t, f.Update(f.ctx, e), ErrChanged)
		_, err := f.Get(f.ctx, e.Key)
		wantError(t, err, ErrNotFound)
		f.wantEmpty()
	})
}

func TestAKeyDeletedByHandIsAbsent(t *testing.T) {
	eachBucket(t, func(t *testing.T, f *fixture) {
		entries := f.fill(3)
		check(f.Update(f.ctx, entries[0]))
		e := entries[1]
		check(f.user.Delete(f.ctx, e.String()))
		_, err := f.Get(f.ctx, e.Key)
		wantError(t, err, ErrNotFound)
		wantError(t, f.Update(f.ctx, e), ErrChanged)
		ids, found := f.ids(Query{}), must(f.Find(f.ctx, e.ID))
		all, some := must(f.Count(f.ctx, "", "")), must(f.Count(f.ctx, "orders", "erp"))
		if strings.Join(ids, " ") != "id-2 id-0" || found != nil || all != some || all != (Tally{2, noon}) {
			t.Fatalf("scanned %v, found %v, counted %v and %v", ids, found, all, some)
		}
		f.create(e)
		f.wantStored(e)
	})
}

func TestAnEntryPutByHandReplacesTheOldOneAndKeepsItsObject(t *testing.T) {
	eachBucket(t, func(t *testing.T, f *fixture) {
		entries := []*Entry{large(0, 'a'), large(1, 'b')}
		f.create(entries...)
		for _, e := range entries {
			must(f.user.Put(f.ctx, e.String(), must(f.user.Get(f.ctx, e.String())).Value()))
		}
		if ids, n := f.ids(Query{}), must(f.Count(f.ctx, "orders", "")).Entries; len(ids) != 2 || n != 2 {
			t.Fatalf("scanned %v, counted %d", ids, n)
		}
		wantError(t, f.Delete(f.ctx, entries[0]), ErrChanged)
		check(f.Sweep(f.ctx))
		f.wantStored(entries[0])
		f.wantStored(entries[1])
		if n := f.messages(f.kv); n != 2 {
			t.Fatalf("%d values", n)
		}
	})
}

func TestOneOfManyCreatorsWinsAndKeepsItsObject(t *testing.T) {
	f := start(t, small)
	var winner atomic.Pointer[Entry]
	var wg sync.WaitGroup
	for n := range 8 {
		wg.Go(func() {
			e := large(1, byte('a'+n))
			if err := f.Create(f.ctx, e); err == nil && winner.Swap(e) != nil || err != nil && !errors.Is(err, ErrExists) {
				t.Errorf("a second winner, or the error %v", err)
			}
		})
	}
	wg.Wait()
	f.wantStored(winner.Load())
	check(f.Delete(f.ctx, winner.Load()))
	f.wantEmpty()
}

func TestWhateverTheServerAcceptedIsStored(t *testing.T) {
	for name, limit := range map[string]int{"512 B": 512, "64 KiB": 64 << 10, "1 MiB": 1 << 20} {
		t.Run(name, func(t *testing.T) {
			f := start(t, setup{maxPayload: int32(limit)})
			full, heavy := sample(1), sample(2)
			full.Payload = bytes.Repeat([]byte{0xff}, limit)
			heavy.Payload, heavy.Error = nil, strings.Repeat("\x01", 400)
			heavy.Headers["X-Control"] = []string{strings.Repeat("\x02", min(limit, 60<<10))}
			for range 20 {
				heavy.AddAttempt(Attempt{At: noon, ResponseBody: strings.Repeat("\x00", min(limit, 64<<10))})
			}
			for _, e := range []*Entry{full, heavy} {
				f.create(e)
				e.Redrives++
				check(f.Update(f.ctx, e))
				f.wantStored(e)
			}
			check(f.Scan(f.ctx, Query{Detail: Summary, Since: noon}, func(e *Entry) error { return f.Delete(f.ctx, e) }))
			f.wantEmpty()
		})
	}
}

func TestAFullBucketRefusesWritesButNotDeletes(t *testing.T) {
	f := start(t, setup{maxPayload: small.maxPayload, bucket: jetstream.KeyValueConfig{Bucket: "tiny", MaxBytes: 2000}})
	var stored []*Entry
	for n := 0; ; n++ {
		e := large(n, 'a')
		if err := f.Create(f.ctx, e); err != nil {
			if !strings.Contains(err.Error(), "maximum bytes") || n == 0 {
				t.Fatalf("entry %d: %v", n, err)
			}
			break
		}
		stored = append(stored, e)
	}
	for _, e := range stored {
		check(f.Delete(f.ctx, e))
	}
	f.wantEmpty()
}

func TestAnEntryReadInPartLosesNothing(t *testing.T) {
	f := start(t, small)
	e := large(1, 'a')
	f.create(e)
	update := func(e *Entry) error { return f.Update(f.ctx, e) }
	wantError(t, f.Scan(f.ctx, Query{Detail: Summary}, update), errPartial)
	check(f.Scan(f.ctx, Query{Detail: SkipObjects}, update))
	f.wantStored(e)
}

func TestAnEntryWithoutItsObjectIsUnreadable(t *testing.T) {
	f := start(t, small)
	e := large(1, 'a')
	f.create(e)
	check(f.Objects().Remove(f.ctx, e.stored.objects.payload))
	if _, err := f.Get(f.ctx, e.Key); !isUnreadable(err) || errors.Is(err, ErrNotFound) {
		t.Fatal(err)
	}
}

func TestTheBucketsAreOrdinaryOnes(t *testing.T) {
	f := start(t, small)
	e := large(1, 'a')
	f.create(e)
	objects := must(f.js.ObjectStore(f.ctx, "redrive_payloads"))
	if got := must(io.ReadAll(must(objects.Get(f.ctx, e.stored.objects.payload)))); !bytes.Equal(got, e.Payload) {
		t.Errorf("nats.go reads %d other bytes", len(got))
	}
	must(f.js.CreateKeyValue(f.ctx, jetstream.KeyValueConfig{Bucket: "model", History: 2}))
	must(f.js.CreateObjectStore(f.ctx, jetstream.ObjectStoreConfig{Bucket: "model"}))
	for ours, model := range map[*stream]string{f.kv: "KV_model", f.objects.stream: "OBJ_model"} {
		got, want := must(ours.info(f.ctx)).Config, must(f.js.Stream(f.ctx, model)).CachedInfo().Config
		want.Name, want.Description, want.Subjects = got.Name, got.Description, got.Subjects
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	}
}

func TestSweepRemovesOnlyWhatNoEntryNeeds(t *testing.T) {
	eachBucket(t, func(t *testing.T, f *fixture) {
		kept, deleted := large(1, 'a'), large(2, 'b')
		f.create(kept, deleted)
		foreign := []string{"copy.orders.1", "other/orders.erp.id-2/X"}
		for _, name := range foreign {
			check(f.Objects().Put(f.ctx, name, []byte(name)))
		}
		must(f.js.Publish(f.ctx, f.objects.chunks+"unfinished", []byte("chunk")))
		check(f.user.Delete(f.ctx, deleted.String()))

		before := f.messages(f.objects.stream)
		check(f.Sweep(f.ctx))
		if values, parts := f.messages(f.kv), f.messages(f.objects.stream); values != 1 || parts != before {
			t.Fatalf("%d values, want 1; %d parts of young objects, want %d", values, parts, before)
		}
		check(f.sweepObjects(f.ctx, 0))
		f.wantStored(kept)
		check(f.Delete(f.ctx, kept))
		for _, name := range foreign {
			must(f.Objects().Get(f.ctx, name))
			check(f.Objects().Remove(f.ctx, name))
		}
		f.wantEmpty()
	})
}

func TestAMirrorOfTheBucketGivesNoStaleEntry(t *testing.T) {
	f := start(t, setup{})
	e := f.fill(1)[0]
	must(f.js.CreateKeyValue(f.ctx, jetstream.KeyValueConfig{Bucket: "backup", Mirror: &jetstream.StreamSource{Name: "redrive"}}))
	ctx, cancel := context.WithTimeout(f.ctx, time.Minute)
	defer cancel()
	for answered := ""; answered != "KV_backup"; {
		reply := must(f.js.Conn().RequestWithContext(ctx, "$JS.API.DIRECT.GET.KV_redrive.$KV.redrive."+e.String(), nil))
		answered = reply.Header.Get(jetstream.StreamHeader)
	}
	check(f.Delete(f.ctx, e))
	for range 40 { // the server picks who answers at random
		if _, err := f.Get(f.ctx, e.Key); !errors.Is(err, ErrNotFound) {
			t.Fatalf("the deleted entry gave %v", err)
		}
	}
}

func TestAnotherSubscribersAnswerIsNoWrite(t *testing.T) {
	f := start(t, setup{})
	entry := func(n int) *Entry {
		return &Entry{Key: Key{Flow: "orders", Receiver: "erp", ID: strings.Repeat("a", n)}}
	}
	f.create(entry(1))
	check(f.js.DeleteKeyValue(f.ctx, f.Bucket()))
	must(f.js.Conn().Subscribe("$KV.>", func(m *nats.Msg) { check(m.Respond([]byte(`{"ok":true}`))) }))

	if err := f.Create(f.ctx, entry(2)); err == nil || !strings.Contains(err.Error(), "not from JetStream") {
		t.Fatalf("got the error %v", err)
	}
}
