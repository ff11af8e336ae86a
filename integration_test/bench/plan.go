//go:build linux

package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

const (
	// concurrency is Redrive's default, and what every peer gets.
	concurrency = 64

	firstFlow   = "orders0"
	flowStream  = "REDRIVE_FLOW_" + firstFlow
	bucket      = "KV_redrive"
	escalations = "REDRIVE_ESCALATIONS"

	// The NATS receivers' subjects: one with a service, one with a stream.
	serviceSubject = "sink.service"
	archiveSubject = "sink.archive"
)

// A trial is one consumer at one kind of work.
type trial struct {
	name string
	// once marks a trial that is long, or has no target that noise could decide.
	once bool
	// script conducts a run. The default is deliver.
	script func(*run) error
	plan
}

// A plan is what every process of a run knows. Zero values give a backlog of
// 512-byte JSON messages that one redrive process sends to an instant receiver.
type plan struct {
	// Consumer is one of roles, or empty for the redrive binary.
	Consumer        string
	Nodes, Replicas int

	Messages, Size int
	// Least is the number of messages below which the script makes no sense.
	Least int
	XML   bool
	// Keys is the number of order keys, within which the receiver demands order.
	Keys int
	// Pace publishes this many a second to running consumers, and no backlog.
	Pace int

	// Takes is how long the receiver needs for an answer.
	Takes time.Duration
	// FailEvery fails the first attempt of one message in so many.
	FailEvery  int
	RetryDelay time.Duration
	// Parked more messages come first, get ParkStatus and then stay waiting.
	Parked, ParkStatus int
	// Header must be in every request.
	Header string

	// Receiver and Flow are YAML keys of each receiver and flow. In Receiver, $URL
	// and $TLS_URL stand for the receiver's addresses.
	Receiver, Flow   string
	Receivers, Flows int
	// Existing names a limits stream, to be read instead of the flow's own.
	Existing string

	// These are set for each run.
	Dir, Servers, Addr, TLSAddr string
}

func (p plan) scaled(scale float64) plan {
	p.Nodes, p.Replicas, p.Receivers, p.Flows = max(p.Nodes, 1), max(p.Replicas, 1), max(p.Receivers, 1), max(p.Flows, 1)
	p.Size, p.Receiver = cmp.Or(p.Size, 512), cmp.Or(p.Receiver, `http: {url: "$URL"}`)
	p.Messages = max(int(float64(p.Messages)*scale), min(p.Messages, 2*concurrency), p.Least)
	p.Parked = int(float64(p.Parked) * scale)
	return p
}

// isRedrive tells our worker, as the binary or through the Go API, from a peer.
func (p plan) isRedrive() bool { return p.Consumer == "" || p.Consumer == "handler" }

// selfContained consumers call no receiver, and keep the ledger themselves.
func (p plan) selfContained() bool {
	return p.Consumer == "handler" || p.Consumer == "bare" || p.Consumer == "escalator"
}

func (p plan) deliveries() int { return p.Messages * p.Receivers }

func (p plan) file(name string) string { return p.Dir + "/" + name }

func (p plan) url(receiver int) string { return fmt.Sprintf("http://%s/%d", p.Addr, receiver) }

func (p plan) flowFile() string {
	var text strings.Builder
	text.WriteString("receivers:\n")
	if strings.Contains(p.Flow, "notify") {
		text.WriteString("  ops: {email: {to: ops@example.com}}\n")
	}
	to := make([]string, p.Receivers)
	for i := range to {
		to[i] = fmt.Sprint("erp", i)
		tlsURL := fmt.Sprintf("https://%s/%d", strings.Replace(p.TLSAddr, "127.0.0.1", "localhost", 1), i)
		fmt.Fprintf(&text, "  %s: {%s}\n", to[i], strings.NewReplacer("$URL", p.url(i), "$TLS_URL", tlsURL).Replace(p.Receiver))
	}
	text.WriteString("flows:\n")
	for i := range p.Flows {
		fmt.Fprintf(&text, "  orders%d:\n    subjects: %s\n    to: [%s]\n    %s\n", i, subject(i), strings.Join(to, ", "), p.Flow)
		if p.RetryDelay > 0 {
			fmt.Fprintf(&text, "    retry: {delay: %v, factor: 1}\n", p.RetryDelay)
		}
		if p.Existing != "" {
			fmt.Fprintf(&text, "    stream: %s\n    start: all\n", p.Existing)
		}
	}
	return text.String()
}

func subject(flow int) string { return fmt.Sprint("orders.", flow) }
