package store

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redrive-nats/redrive/flows"
)

// Detail says how much of each entry a scan reads.
type Detail int

const (
	// Whole entries are as Get gives them.
	Whole Detail = iota
	// SkipObjects leaves out the payloads that are in the object store.
	SkipObjects
	// Summary also leaves out headers, payloads and history, and is the fastest.
	// Such an entry can be deleted but not updated.
	Summary
)

// Query selects the entries that match all its fields. The zero Query takes all.
type Query struct {
	// The server selects by Flow and Receiver. For the rest, entries are read.
	Flow, Receiver string
	// Reasons takes entries with any of these. One such as http_5xx takes its class.
	Reasons      []flows.Reason
	CustomStatus string
	Conversation string
	OrderKey     string
	// Since and Until bound the time stored: Since is inside, Until outside.
	Since, Until time.Time
	// Error is text in the last error or the last response.
	Error string
	// Contains is text in the payload, as published or as edited.
	Contains string

	// AfterRevision starts the scan behind that revision.
	AfterRevision uint64
	// CreatedBy, if set, leaves out the entries created after that revision.
	CreatedBy uint64
	// Limit ends the scan after that many matches. Zero is no limit.
	Limit int
	// Detail is raised to what Error and Contains need.
	Detail Detail

	// Unreadable, if set, is told of each value that is not an entry. The scan goes on.
	Unreadable func(*UnreadableError)
	// Progress, if set, is told now and then how many values were read, of about how many.
	Progress func(read, total int)
}

// Validate refuses a query that no entry could match.
func (q *Query) Validate() error {
	switch {
	case q.Flow != "" && !ValidPart(q.Flow):
		return fmt.Errorf("%.100q is not the name of a flow: want letters, digits, _ and -", q.Flow)
	case q.Receiver != "" && !ValidPart(q.Receiver):
		return fmt.Errorf("%.100q is not the name of a receiver: want letters, digits, _ and -", q.Receiver)
	case q.Limit < 0:
		return fmt.Errorf("the limit is %d: want a positive number", q.Limit)
	case !q.Until.IsZero() && !q.Since.Before(q.Until):
		return fmt.Errorf("since (%s) is not before until (%s)", q.Since.Format(time.RFC3339), q.Until.Format(time.RFC3339))
	}
	return nil
}

// Matches says whether a whole entry is among those selected.
func (q *Query) Matches(e *Entry) bool {
	return q.matchesSummary(e) && q.matchesError(e) && q.matchesPayload(e)
}

func (q *Query) matchesSummary(e *Entry) bool {
	is := func(want, have string) bool { return want == "" || want == have }
	return is(q.Flow, e.Flow) && is(q.Receiver, e.Receiver) &&
		is(q.CustomStatus, e.CustomStatus) && is(q.Conversation, e.ConversationID) && is(q.OrderKey, e.OrderKey) &&
		(q.CreatedBy == 0 || e.stored.origin <= q.CreatedBy) &&
		(len(q.Reasons) == 0 || slices.ContainsFunc(q.Reasons, func(want flows.Reason) bool { return want.Covers(e.Reason) })) &&
		(q.Since.IsZero() || !e.StoredAt.Before(q.Since)) && (q.Until.IsZero() || e.StoredAt.Before(q.Until))
}

func (q *Query) matchesError(e *Entry) bool {
	return strings.Contains(e.Error, q.Error) ||
		len(e.History) > 0 && strings.Contains(e.History[len(e.History)-1].ResponseBody, q.Error)
}

func (q *Query) matchesPayload(e *Entry) bool {
	return q.Contains == "" || bytes.Contains(e.Payload, []byte(q.Contains)) || bytes.Contains(e.Edited, []byte(q.Contains))
}

// filter is the subject filter, after the bucket's prefix.
func (q *Query) filter() string {
	if q.Receiver != "" {
		return cmp.Or(q.Flow, "*") + "." + q.Receiver + ".>"
	}
	if q.Flow != "" {
		return q.Flow + ".>"
	}
	return ">"
}

// firstLook is how much of each entry is read before it is known to match.
func (q *Query) firstLook() Detail {
	if q.Detail == Summary && q.Error == "" && q.Contains == "" {
		return Summary
	}
	return SkipObjects
}
