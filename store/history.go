package store

import (
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	historyLength = 20
	briefBytes    = 4 << 10
	lastBytes     = 64 << 10
)

// Attempt is the record of one try. It holds no secret.
type Attempt struct {
	Attempt         int                 `json:"attempt"`
	At              time.Time           `json:"at"`
	DurationMS      int64               `json:"duration_ms"`
	Error           string              `json:"error,omitempty"`
	StatusCode      int                 `json:"status_code,omitempty"`
	RequestHeaders  map[string][]string `json:"request_headers,omitempty"`
	ResponseHeaders map[string][]string `json:"response_headers,omitempty"`
	ResponseBody    string              `json:"response_body,omitempty"`
}

// AddAttempt appends to the history, which keeps the first attempt and the last
// 19. The last one keeps 64 KiB of its response, and the others 4 KiB.
func (e *Entry) AddAttempt(a Attempt) {
	for i := range e.History {
		e.History[i] = e.History[i].Trimmed()
	}
	last := a.Trimmed()
	last.ResponseBody = clip(a.ResponseBody, lastBytes)
	e.History = append(e.History, last)
	if extra := len(e.History) - historyLength; extra > 0 {
		e.History = slices.Delete(e.History, 1, 1+extra)
	}
}

// Trimmed bounds the error, the response body and each set of headers to 4 KiB.
func (a Attempt) Trimmed() Attempt {
	a.Error = clip(a.Error, briefBytes)
	a.ResponseBody = clip(a.ResponseBody, briefBytes)
	a.RequestHeaders = clipHeaders(a.RequestHeaders)
	a.ResponseHeaders = clipHeaders(a.ResponseHeaders)
	return a
}

// clip cuts s to at most limit bytes without splitting a character. It copies,
// so that the rest of a long text can be freed.
func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	end := limit
	for end > 0 && limit-end < utf8.UTFMax-1 && !utf8.RuneStart(s[end]) {
		end--
	}
	return strings.Clone(s[:end])
}

// clipHeaders gives the room to the shortest headers first, so that one huge
// header does not push out the telling ones. It leaves h unchanged.
func clipHeaders(h map[string][]string) map[string][]string {
	total := 0
	for name, values := range h {
		total += headerSize(name, values)
	}
	if total <= briefBytes {
		return h
	}
	names := slices.Sorted(maps.Keys(h))
	slices.SortStableFunc(names, func(a, b string) int { return headerSize(a, h[a]) - headerSize(b, h[b]) })
	kept, room := map[string][]string{}, briefBytes
	for _, name := range names {
		for _, value := range h[name] {
			if room -= len(name) + 1; room < 0 {
				return kept
			}
			value = clip(value, room)
			kept[name] = append(kept[name], value)
			room -= len(value)
		}
	}
	return kept
}

func headerSize(name string, values []string) int {
	size := 0
	for _, value := range values {
		size += len(name) + 1 + len(value)
	}
	return size
}
