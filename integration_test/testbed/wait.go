package testbed

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Patience bounds every wait. It is long because tests share a busy machine,
// and a passing test never uses it up.
const Patience = 60 * time.Second

// AckWait is how long NATS waits before it hands a dead worker's message to another.
const AckWait = 10 * time.Second

// Eventually calls check until it returns nil, and fails the test with its last
// error after Patience. It is for state that sends no signal.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", Patience, err)
		}
		time.Sleep(pause)
	}
}

// Until is Eventually for a plain condition; what names it in the failure.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	Eventually(t, func() error {
		if holds() {
			return nil
		}
		return errors.New("still waiting until " + what)
	})
}

// Linger lets time pass: for something that must not happen to show itself, or
// for a timer under test to run out. Never use it to wait for an outcome.
func Linger(d time.Duration) { time.Sleep(d) }

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal marks the test failed unless got and want are deeply equal.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %.2000s\nwant %.2000s", what, fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want))
	}
}

// Contains marks the test failed unless text holds every part.
func Contains(t testing.TB, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%.2000s", what, part, text)
		}
	}
}

// Record is a list that grows while a test waits on it. The zero value is
// ready, and safe for concurrent use.
type Record[T any] struct {
	mu    sync.Mutex
	items []T
	grown chan struct{}
}

// Add appends an item and wakes those who wait.
func (r *Record[T]) Add(item T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.items = append(r.items, item)
	if r.grown != nil {
		close(r.grown)
		r.grown = nil
	}
}

// All returns the items so far, oldest first.
func (r *Record[T]) All() []T {
	items, _ := r.watch()
	return slices.Clone(items)
}

// Await returns all items once there are at least n.
func (r *Record[T]) Await(t testing.TB, n int) []T {
	t.Helper()
	return r.AwaitMatching(t, n, func(T) bool { return true })
}

// AwaitMatching returns the items that match once there are at least n. It
// gives up when Patience passes without a new one.
func (r *Record[T]) AwaitMatching(t testing.TB, n int, match func(T) bool) []T {
	t.Helper()
	timer := time.NewTimer(Patience)
	defer timer.Stop()
	var found []T
	for seen := 0; ; {
		items, grown := r.watch()
		for ; seen < len(items); seen++ {
			if match(items[seen]) {
				found = append(found, items[seen])
				timer.Reset(Patience)
			}
		}
		if len(found) >= n {
			return found
		}
		select {
		case <-grown:
		case <-timer.C:
			t.Fatalf("after %v: %d matching of %d recorded %T, want %d", Patience, len(found), seen, items, n)
		}
	}
}

func (r *Record[T]) watch() ([]T, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.grown == nil {
		r.grown = make(chan struct{})
	}
	return r.items, r.grown
}
