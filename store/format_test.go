package store

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// golden gives what the files in testdata/v1 hold. They were written by the
// first release, and every later one must read them.
func golden() map[string]*Entry {
	plain, binary, edited := sample(7), sample(8), sample(9)
	plain.CustomStatus, plain.ConversationID, plain.OrderKey = "MaxRetriesExceeded", "c-1", "Zürich 🚚"
	plain.History[0].Error = plain.Error
	plain.History[0].RequestHeaders = map[string][]string{"Redrive-Attempt": {"3"}}
	plain.History[0].ResponseHeaders = map[string][]string{"Retry-After": {"5"}}
	binary.Payload, binary.Subject, binary.OrderKey, binary.ConversationID = []byte{0x1f, 0x8b, 0}, "orders.\xfc", "\xff", "\xfe"
	binary.Headers = map[string][]string{"X-Text": {"a", "b"}, "X-Latin": {"ok", "M\xfcller"}, "X-\xe4": {"name"}}
	edited.Edits, edited.Edited, edited.Redrives = 2, []byte("<a>\n</a>"), 4
	edited.Notification = []byte(`{"type":"escalated"}`)
	return map[string]*Entry{"plain": plain, "binary": binary, "edited": edited}
}

func goldenFile(name string) []byte {
	return bytes.TrimSpace(must(os.ReadFile(filepath.Join("testdata", "v1", name+".json"))))
}

func TestEntriesOfTheFirstReleaseAreReadAndWritten(t *testing.T) {
	for name, want := range golden() {
		got := &Entry{Key: want.Key}
		check(got.decode(goldenFile(name), Whole))
		wantSame(t, got, want)
		if value := must(want.MarshalJSON()); !bytes.Equal(value, goldenFile(name)) {
			t.Errorf("%s is now written as %s", name, value)
		}
	}
}

func TestEntriesOfTheFirstReleaseFindTheirObjects(t *testing.T) {
	f := start(t, setup{})
	want := sample(10)
	check(f.Objects().Put(f.ctx, "redrive/orders.erp.id-10/PAYLOAD", want.Payload))
	check(f.Objects().Put(f.ctx, "redrive/orders.erp.id-10/ENTRY", goldenFile("payload-object")))
	for _, name := range []string{"payload-object", "entry-object"} {
		must(f.user.Put(f.ctx, want.String(), goldenFile(name)))
		f.wantStored(want)
	}
}

func wantRoundTrip(t *testing.T, e *Entry) {
	t.Helper()
	value := must(e.MarshalJSON())
	if !json.Valid(value) || bytes.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
		t.Fatalf("not one line of ASCII JSON: %q", value)
	}
	got := &Entry{Key: e.Key}
	check(got.decode(value, Whole))
	wantSame(t, got, e)
}

func TestAnyBytesComeBackUnchanged(t *testing.T) {
	anything := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
	for seed := range 300 {
		wantRoundTrip(t, rapid.Custom(func(r *rapid.T) *Entry {
			e := sample(1)
			e.Subject, e.OrderKey, e.ConversationID = anything.Draw(r, "subject"), anything.Draw(r, "key"), anything.Draw(r, "conversation")
			e.Payload, e.Edits, e.Edited = []byte(anything.Draw(r, "payload")), 1, []byte(anything.Draw(r, "edit"))
			e.Headers = rapid.MapOfN(anything, rapid.SliceOfN(anything, 1, 3), 0, 20).Draw(r, "headers")
			e.Error = rapid.String().Draw(r, "error")
			return e
		}).Example(seed))
	}
}

func FuzzDecode(f *testing.F) {
	for _, name := range []string{"plain", "binary", "edited", "payload-object", "entry-object"} {
		f.Add(goldenFile(name))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		var summary, first, second Entry
		summaryErr := summary.decode(value, Summary)
		if first.decode(value, Whole) != nil {
			return
		}
		if summaryErr == nil && summary.Attempts != first.Attempts {
			t.Fatalf("the summary has %d attempts, the entry %d", summary.Attempts, first.Attempts)
		}
		if again := must(first.MarshalJSON()); !json.Valid(again) {
			t.Fatalf("written as %q", again)
		} else if second.decode(again, Whole) == nil && !bytes.Equal(first.Body(), second.Body()) {
			t.Fatalf("the body %q became %q", first.Body(), second.Body())
		}
	})
}

func TestHistoryKeepsTheFirstAndTheLast19(t *testing.T) {
	var e Entry
	for n := 1; n <= 50; n++ {
		e.AddAttempt(Attempt{Attempt: n, ResponseBody: "x" + strings.Repeat("é", 50_000)})
	}
	if h := e.History; len(h) != 20 || h[0].Attempt != 1 || h[1].Attempt != 32 || h[19].Attempt != 50 {
		t.Fatalf("%d attempts, from %d and %d", len(h), h[0].Attempt, h[1].Attempt)
	}
	for i, a := range e.History {
		want := 4<<10 - 1
		if i == 19 {
			want = 64<<10 - 1
		}
		if len(a.ResponseBody) != want || !utf8.ValidString(a.ResponseBody) {
			t.Errorf("attempt %d keeps %d bytes, want %d of whole characters", a.Attempt, len(a.ResponseBody), want)
		}
	}
}

func TestAHugeHeaderDoesNotPushOutTheOthers(t *testing.T) {
	h := map[string][]string{"A-Huge": {strings.Repeat("x", 60_000)}, "Retry-After": {"5"}}
	got := Attempt{ResponseHeaders: h}.Trimmed().ResponseHeaders
	if len(got["Retry-After"]) != 1 || len(got["A-Huge"][0]) > 4<<10 || len(h["A-Huge"][0]) != 60_000 {
		t.Fatalf("trimmed to %.100v", got)
	}
}

func TestParseKeyRefusesWildcardsAndOtherShapes(t *testing.T) {
	for _, text := range []string{"", "id", "a.b", "a.b.c.d", "a.*.c", "a.b.>", "a..c", "a.b.c d", "a.b." + strings.Repeat("x", 5000)} {
		if k, err := ParseKey(text); err == nil {
			t.Errorf("%.20q is read as %v", text, k)
		}
	}
	if k := must(ParseKey("orders._.A-1_b")); k != (Key{"orders", NoReceiver, "A-1_b"}) {
		t.Errorf("got %#v", k)
	}
}

func BenchmarkCodec(b *testing.B) {
	e := sample(1)
	e.Payload = bytes.Repeat([]byte(`"key":"a value",`), 32)
	value := must(e.MarshalJSON())
	for name, step := range map[string]func(){
		"encode":  func() { e.encode(value[:0], objectNames{}) },
		"decode":  func() { check(new(Entry).decode(value, Whole)) },
		"summary": func() { check(new(Entry).decode(value, Summary)) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				step()
			}
		})
	}
}
