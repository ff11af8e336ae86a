package queue

import (
	"bytes"
	"reflect"
	"regexp"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

// stored is a copy as the first release writes it. Every later one must read it.
const stored = "m\x01\x80\x94\xeb\xdc\x03\x02id\x08orders.a\x03k:1\x00\x01\x0bNats-Rollup\x02\x03all\x01\xff\x02{}\x03\x00\x01\x02"

var storedMessage = Message{
	ID: "id", Subject: "orders.a", Published: time.Unix(1, 0), OrderKey: "k:1", Again: true,
	Header: nats.Header{"Nats-Rollup": {"all", "\xff"}}, Notification: []byte("{}"), Data: []byte{0, 1, 2},
}

func TestStoredCopiesOpenWhole(t *testing.T) {
	m, rest, err := Decode([]byte(stored + "next"))
	if err != nil || string(rest) != "next" || !reflect.DeepEqual(m, storedMessage) {
		t.Fatalf("got %+v, rest %q, %v", m, rest, err)
	}
	if got := storedMessage.Append(nil); string(got) != stored {
		t.Fatalf("the format changed without a new first byte: %q", got)
	}
}

func TestStoredCopiesOfAnEditOpenWhole(t *testing.T) {
	edited, want := "e\x01\x02\x03old"+stored[2:], storedMessage
	want.Edits, want.Original = 2, []byte("old")
	if m, _, err := Decode([]byte(edited)); err != nil || !reflect.DeepEqual(m, want) || string(want.Append(nil)) != edited {
		t.Fatalf("read %+v, %v; wrote %q", m, err, want.Append(nil))
	}
}

func TestACutCopyIsAnError(t *testing.T) {
	for n := range len(stored) {
		if m, _, err := Decode([]byte(stored[:n])); err == nil {
			t.Errorf("%d bytes gave %+v", n, m)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(stored))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, rest, err := Decode(data)
		if err != nil {
			return
		}
		again, none, err := Decode(m.Append(nil))
		if err != nil || len(none) > 0 || !reflect.DeepEqual(m, again) || !bytes.HasSuffix(data, rest) {
			t.Fatalf("%+v came back as %+v, %v", m, again, err)
		}
	})
}

func TestIDsDifferByFlowTimeAndSequence(t *testing.T) {
	at := time.Date(2027, 1, 2, 3, 4, 5, 6, time.UTC)
	orders := NewIDs("redrive", "orders")
	seen := map[string]bool{}
	for _, id := range []string{
		orders.Of(at, 1), orders.Of(at, 2), orders.Of(at.Add(1), 1),
		NewIDs("redrive", "billing").Of(at, 1), NewIDs("other", "orders").Of(at, 1),
	} {
		if seen[id] || !regexp.MustCompile(`^[a-z0-9][a-z0-9-]+$`).MatchString(id) {
			t.Errorf("the id %q is repeated or malformed", id)
		}
		seen[id] = true
	}
}
