package receivers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker/internal/events"
)

// parseEvent makes do with what it can read: a poor mail is better than none.
func parseEvent(r *Request) events.Event {
	e := events.Event{Type: flows.EventType(r.Event), Flow: r.Flow, ID: r.ID, Subject: r.Subject, Error: r.Error, Reason: flows.Reason(r.Reason)}
	_ = json.Unmarshal(r.Notification, &e)
	return e
}

var stories = map[flows.EventType]struct{ headline, meaning string }{
	flows.Escalated: {"message escalated", "A message could not be delivered. It is safe in the data store, and stays there until it is redriven or discarded."},
	flows.Retried:   {"attempt failed", "An attempt to deliver a message failed. The message is not lost."},
	flows.Completed: {"message delivered", "A message was delivered."},
	flows.Waiting:   {"awaiting acknowledgment", "A message was sent, and the receiver has yet to acknowledge it."},
	flows.Discarded: {"message discarded", "A message was removed from the data store without being delivered."},
	flows.Outage:    {"receiver is down", "The receiver keeps failing, so sending has stopped. Messages wait in the stream, and sending resumes by itself once a probe succeeds."},
	flows.Restored:  {"receiver is back", "The receiver answers again, and sending has resumed."},
}

// describe returns the default subject and text for an event. They hold no payload.
func (a author) describe(e events.Event, link string) (subject, text string) {
	var n notice
	headline := cmp.Or(stories[e.Type].headline, string(e.Type))
	if e.Digest != nil {
		headline = fmt.Sprintf("%d more %s events", e.Digest.Count, e.Type)
		n.digest(e)
	} else {
		n.event(e)
	}
	if e.Reason != "" && e.Digest == nil {
		headline += " (" + string(e.Reason) + ")"
	}
	a.advise(&n, e)
	if link = cmp.Or(link, a.publicURL); link != "" {
		n.step("Open in the monitor", link)
	}
	return "[Redrive] " + place(e) + ": " + headline, n.String()
}

func place(e events.Event) string {
	if named(e.Receiver) == "" {
		return e.Flow
	}
	return e.Flow + " to " + e.Receiver
}

// named drops the "_" that stands for no receiver or no message.
func named(name string) string {
	if name == "_" {
		return ""
	}
	return name
}

func (a author) advise(n *notice, e events.Event) {
	redrive := "redrive "
	if a.namespace != "" && a.namespace != "redrive" {
		redrive = "REDRIVE_NAMESPACE=" + a.namespace + " " + redrive
	}
	switch {
	case e.Digest != nil && e.Type == flows.Escalated:
		n.step("See what is stored", redrive+"list --group --flow "+e.Flow)
		n.step("Once the cause is mended, send it all again", redrive+"retry --flow "+e.Flow)
	case named(e.ID) == "":
		n.step("See the backlog", redrive+"status")
	case e.Type == flows.Escalated || (e.Type == flows.Retried && e.Key != ""):
		key := cmp.Or(e.Key, e.ID)
		n.step("See every attempt and the receiver's response", redrive+"show "+key)
		n.step("Once the cause is mended, send it again", redrive+"retry "+key)
	default:
		n.step("See every attempt", redrive+"show "+e.ID)
	}
}

// notice is the text of a default mail.
type notice struct{ strings.Builder }

func (n *notice) event(e events.Event) {
	n.WriteString(stories[e.Type].meaning + "\n\n")
	n.fact("Error", e.Error)
	n.fact("Reason", string(e.Reason))
	n.fact("Custom status", e.CustomStatus)
	n.fact("Flow", e.Flow)
	n.fact("Receiver", named(e.Receiver))
	n.fact("Subject", e.Subject)
	n.fact("Message id", named(e.ID))
	n.fact("Conversation", e.ConversationID)
	if e.Attempts > 0 {
		n.fact("Attempts", strconv.Itoa(e.Attempts))
	}
	n.time("Time", e.At)
}

func (n *notice) digest(e events.Event) {
	fmt.Fprintf(n, "There were %d more %s events than the throttle lets through. They get no mail of their own.\n\n", e.Digest.Count, e.Type)
	n.fact("Flow", e.Flow)
	n.fact("Receiver", named(e.Receiver))
	n.time("From", e.Digest.Since)
	n.time("Until", e.Digest.Until)
	counts := e.Digest.Reasons
	reasons := slices.SortedFunc(maps.Keys(counts), func(a, b flows.Reason) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
	if len(reasons) > 0 {
		n.WriteString("\nBy reason:\n")
	}
	for _, reason := range reasons {
		fmt.Fprintf(n, "  %s: %d\n", cmp.Or(oneLine(string(reason)), "none"), counts[reason])
	}
}

func (n *notice) fact(label, value string) {
	if value != "" {
		fmt.Fprintf(n, "%-15s%s\n", label+":", shorten(oneLine(value), maxRecordedError))
	}
}

func (n *notice) time(label string, at time.Time) {
	if !at.IsZero() {
		n.fact(label, at.UTC().Format("2006-01-02 15:04:05 UTC"))
	}
}

func (n *notice) step(purpose, how string) { fmt.Fprintf(n, "\n%s:\n  %s\n", purpose, oneLine(how)) }
