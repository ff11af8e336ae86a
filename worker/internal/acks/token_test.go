package acks

import (
	"strings"
	"testing"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

var message = store.Key{Flow: "orders", Receiver: "erp", ID: "abc-1-def"}

func deskWith(secret string) *Desk {
	k, key := &Desk{}, []byte(secret)
	k.key.Store(&key)
	return k
}

func TestATokenOpensOnlyUnderItsKey(t *testing.T) {
	token := deskWith("one").token(message, 3)
	if key, round, err := deskWith("one").open(token); key != message || round != 3 || err != nil {
		t.Errorf("got %v, round %d, %v", key, round, err)
	}
	if _, _, err := deskWith("two").open(token); err == nil {
		t.Error("another installation's token was accepted")
	}
}

func FuzzOnlyTheIssuedTokenOpens(f *testing.F) {
	k := deskWith("one")
	issued := k.token(message, 0)
	for _, seed := range []string{issued, "", issued[1:], issued + "A", issued + "=", issued[:8] + "\r\n" + issued[8:], strings.ToUpper(issued)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, token string) {
		if _, _, err := k.open(token); (err == nil) != (token == issued) {
			t.Fatalf("%q gave %v", token, err)
		}
	})
}

func TestAcknowledgmentBodies(t *testing.T) {
	for body, want := range map[string]state.AckStatus{
		`{"status":"positive"}`:                         state.Positive,
		"\uFEFF{\"Status\": \"TRANSIENT\"}\r\n":         state.Transient,
		`{"status":"permanent","detail":"no","more":1}`: state.Permanent,
	} {
		if b, err := parseBody([]byte(body)); err != nil || b.Status != want {
			t.Errorf("%q gave %q, %v", body, b.Status, err)
		}
	}
	for body, cause := range map[string]string{
		``: "is JSON", `positive`: "is JSON", `{}`: "unknown status", `{"status":"ok"}`: `unknown status "ok"`,
		`{"status":"positive","detail":"` + strings.Repeat("x", maxBody) + `"}`: "64 KiB",
	} {
		if _, err := parseBody([]byte(body)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.40q gave %v, want %q", body, err, cause)
		}
	}
}
