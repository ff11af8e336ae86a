package state

import (
	"testing"

	"github.com/redrive-nats/redrive/worker/internal/receivers/redact"
)

func TestAWaitKeepsThePrintsOfEarlierAttempts(t *testing.T) {
	var w Wait
	w.Conceal(redact.Prints("first-token-of-some-length"))
	w.Detail = "first-token-of-some-length, then second-token"
	w.Conceal(redact.Prints("second-token"))
	if want := "[redacted], then [redacted]"; w.Detail != want {
		t.Errorf("got %q, want %q", w.Detail, want)
	}
}
