package testbed

import (
	"strings"
	"sync"
	"testing"
)

// Log collects output. It is safe for concurrent use.
type Log struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// Await returns once the output holds text.
func (l *Log) Await(t testing.TB, text string) {
	t.Helper()
	Until(t, "the log has "+text, func() bool { return strings.Contains(l.String(), text) })
}

// ShowOnFailure prints the end of the output if the test has failed.
func (l *Log) ShowOnFailure(t testing.TB, name string) {
	const tail = 6000
	if text := l.String(); t.Failed() && text != "" {
		t.Logf("log of %s:\n%s", name, text[max(0, len(text)-tail):])
	}
}
