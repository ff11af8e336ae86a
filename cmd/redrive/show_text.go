package main

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/admin"
)

const (
	shownText   = 4 << 10
	shownBinary = 256
)

func (o *operator) printEntry(e *admin.Entry) {
	o.field("Reason", string(e.Reason))
	o.field("Error", e.Error)
	o.field("Custom status", e.CustomStatus)
	o.field("Subject", e.Subject)
	o.field("Conversation", e.ConversationID)
	o.field("Order key", e.OrderKey)
	o.field("Published", moment(e.PublishedAt))
	o.field("Stored", fmt.Sprintf("%s (%s ago) in bucket %s", moment(e.StoredAt), age(e.StoredAt), e.Bucket))
	o.field("Attempts", strconv.Itoa(e.Attempts))
	o.field("Redrives", strconv.Itoa(e.Redrives))
	o.field("Notifies of", string(e.Notification))
	o.printHeaders("\nHeaders", e.Headers, 0)
	o.printBody("Payload", e.Payload, "--original")
	if e.Edits > 0 {
		o.printBody("Edited payload", e.Edited, "--payload")
	}
}

func (o *operator) printAttempt(a store.Attempt) {
	fmt.Fprintf(o.out, "\nAttempt %d at %s, %d ms\n", a.Attempt, moment(a.At), a.DurationMS)
	accepted := "accepted"
	if a.StatusCode != 0 {
		accepted += " with " + strconv.Itoa(a.StatusCode)
	}
	o.indented(cmp.Or(a.Error, accepted), 1)
	o.printHeaders("Request headers", a.RequestHeaders, 1)
	o.printHeaders("Response headers", a.ResponseHeaders, 1)
	if a.ResponseBody != "" {
		o.indented("Response body", 1)
		o.indented(a.ResponseBody, 2)
	}
}

func (o *operator) printHeaders(title string, h map[string][]string, depth int) {
	if len(h) > 0 {
		o.indented(title, depth)
	}
	for _, name := range slices.Sorted(maps.Keys(h)) {
		for _, value := range h[name] {
			o.indented(printable(name+": "+value), depth+1)
		}
	}
}

func (o *operator) printBody(title string, body []byte, flag string) {
	fmt.Fprintf(o.out, "\n%s, %s\n", title, plural(len(body), "byte", "bytes"))
	shown := min(len(body), shownText)
	if utf8.Valid(body) {
		o.indented(strings.ToValidUTF8(string(body[:shown]), ""), 1)
	} else {
		shown = min(len(body), shownBinary)
		o.indented(hex.Dump(body[:shown]), 1)
	}
	if shown < len(body) {
		o.indented("… all of it with "+flag, 1)
	}
}

func (o *operator) field(name, value string) {
	if value != "" {
		fmt.Fprintf(o.out, "%-14s %s\n", name, printable(value))
	}
}

// indented keeps the lines and tabs of a text, and lets nothing else act.
func (o *operator) indented(text string, depth int) {
	for line := range strings.Lines(text) {
		line = strings.ReplaceAll(strings.TrimRight(line, "\r\n "), "\t", "    ")
		fmt.Fprintln(o.out, strings.Repeat("  ", depth)+printable(line))
	}
}
