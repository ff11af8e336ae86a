package receivers

import (
	"maps"
	"net/http"
	"slices"
	"unicode/utf8"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/receivers/redact"
)

const (
	maxRecordedBody  = 64 << 10
	maxRecordedError = 4 << 10
	// maxRecordedHeader bounds the names and values of one direction together.
	maxRecordedHeader = 16 << 10
)

// transcript is what went back and forth in an attempt, secrets included.
type transcript struct {
	status            int
	request, response map[string][]string
	body              []byte
	// cut says that body is only the first part.
	cut bool
	// secrets are those of this exchange that its headers do not show.
	secrets []string
}

// plain reports whether f is the one finding that needs no record.
func (f finding) plain(r *Request) bool {
	_, attempt := r.own()
	return f.outcome == flows.Delivered && attempt <= 1
}

// result is the only way out of a receiver, so that no text escapes redaction.
func (s *spec) result(r *Request, f finding, t transcript) Result {
	if f.plain(r) {
		return Result{Outcome: flows.Delivered}
	}
	secrets := s.secretsOf(r, t)
	record := &store.Attempt{
		StatusCode:      t.status,
		RequestHeaders:  recordHeader(t.request, secrets),
		ResponseHeaders: recordHeader(t.response, secrets),
		ResponseBody:    recordText(t.body, t.cut, maxRecordedBody, secrets),
	}
	if f.err != nil {
		record.Error = recordText([]byte(f.err.Error()), false, maxRecordedError, secrets)
	}
	return Result{Outcome: f.outcome, Reason: f.reason, RetryAfter: f.retryAfter, Record: record}
}

func recordHeader(header map[string][]string, secrets redact.Secrets) map[string][]string {
	if len(header) == 0 {
		return nil
	}
	recorded, room := make(http.Header, len(header)), maxRecordedHeader
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			if room -= len(name); room <= 0 {
				return recorded
			}
			value = recordValue(name, value, min(room, maxRecordedHeader/4), secrets)
			room -= len(value)
			recorded[name] = append(recorded[name], value)
		}
	}
	return recorded
}

func recordValue(name, value string, limit int, secrets redact.Secrets) string {
	switch {
	case name == attemptNumber: // even where some secret happens to be "1"
		return value
	case secretFinder(name) != nil && !isCSRFWord(value):
		return redact.Mark
	default:
		return recordText([]byte(value), false, limit, secrets)
	}
}

// recordText returns at most limit bytes of valid UTF-8 without secrets.
func recordText(raw []byte, cut bool, limit int, secrets redact.Secrets) string {
	if len(raw) > limit {
		raw, cut = raw[:limit], true
	}
	if !cut {
		return shorten(secrets.Text(asText(raw)), limit)
	}
	return shorten(secrets.Cut(asText(wholeRunes(raw))), limit)
}

// asText reads each byte that is not UTF-8 as ISO 8859-1, which older systems send.
func asText(raw []byte) string {
	if utf8.Valid(raw) {
		return string(raw)
	}
	text := make([]byte, 0, len(raw)+len(raw)/8)
	for len(raw) > 0 {
		r, size := utf8.DecodeRune(raw)
		if size == 1 {
			r = rune(raw[0])
		}
		text, raw = utf8.AppendRune(text, r), raw[size:]
	}
	return string(text)
}

// wholeRunes drops a character that the end of raw cuts through.
func wholeRunes(raw []byte) []byte {
	for i := max(0, len(raw)-utf8.UTFMax+1); i < len(raw); i++ {
		if !utf8.FullRune(raw[i:]) {
			return raw[:i]
		}
	}
	return raw
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return string(wholeRunes([]byte(text[:limit])))
}
