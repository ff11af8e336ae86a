package pull

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A window prefetches what was finished in the last pace, up to MaxPrefetch.
	// So a slow receiver prefetches nothing, and other replicas get their share.
	pace = 40 * time.Millisecond
	// MaxPrefetch is the most that one source holds beyond a window's slots.
	MaxPrefetch = 1024

	// prefetchBytes stops prefetching. It also bounds one pull.
	prefetchBytes = 8 << 20
)

// Window bounds what some sources hold together. The server counts every
// delivery, so nothing can be handed back for free: pull only what starts soon.
type Window struct {
	// maxBytes stops all pulling; zero is no bound beyond the count.
	maxBytes int64

	slots, held, bytes atomic.Int64
	// wakeAt is the held count at or below which a waiting source can pull.
	wakeAt   atomic.Int64
	finished atomic.Int64

	mu       sync.Mutex
	adaptive bool
	prefetch int64
	since    time.Time
	room     chan struct{}
}

// NewWindow returns a window for a number of concurrent attempts.
func NewWindow(slots int) *Window {
	w := NewFixedWindow(0, 0)
	w.Resize(slots, true)
	return w
}

// NewFixedWindow returns a window of at most count messages and about that many bytes.
func NewFixedWindow(count int, bytes int64) *Window {
	w := &Window{maxBytes: bytes, room: make(chan struct{})}
	w.Resize(count, false)
	return w
}

// Resize sets the number of messages to hold, and whether to prefetch beyond it.
func (w *Window) Resize(slots int, adaptive bool) {
	w.mu.Lock()
	w.slots.Store(int64(slots))
	w.adaptive = adaptive
	w.mu.Unlock()
	w.wake()
}

// Held is the number of messages in the window.
func (w *Window) Held() int { return int(w.held.Load()) }

func (w *Window) take(size int) {
	w.held.Add(1)
	w.bytes.Add(int64(size))
}

func (w *Window) give(size int) {
	w.finished.Add(1)
	w.bytes.Add(-int64(size))
	if w.held.Add(-1) <= w.wakeAt.Load() {
		w.wake()
	}
}

func (w *Window) wake() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.wakeAt.Store(-1)
	close(w.room)
	w.room = make(chan struct{})
}

// await blocks until a pull is worth making and returns its size, or 0 if ctx ended.
func (w *Window) await(ctx context.Context) int {
	for ctx.Err() == nil {
		n, room := w.free()
		if n > 0 {
			return n
		}
		select {
		case <-room:
		case <-ctx.Done():
		}
	}
	return 0
}

func (w *Window) free() (int, <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if elapsed := time.Since(w.since); elapsed >= pace || w.finished.Load() > MaxPrefetch {
		w.prefetch = min(w.finished.Swap(0)*int64(pace)/int64(max(elapsed, pace)), MaxPrefetch)
		w.since = time.Now()
	}
	size, bytes := w.slots.Load(), w.bytes.Load()
	least := int64(1)
	switch {
	case w.maxBytes > 0 && bytes >= w.maxBytes:
		size = max(w.held.Load(), 1)
	case w.adaptive && bytes < prefetchBytes:
		size, least = size+w.prefetch, max(w.prefetch/2, 1)
	}
	// Store before reading held, or a give in between would wake no one.
	w.wakeAt.Store(max(w.wakeAt.Load(), size-least))
	if n := size - w.held.Load(); n >= least {
		return int(n), nil
	}
	return 0, w.room
}
