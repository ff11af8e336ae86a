//go:build faults

package faults

import (
	"cmp"
	"fmt"
	"strings"
)

const (
	keys    = 200
	workers = 3
	// attempts is low, so that a tenth of the calls failing also fills the data store.
	attempts    = 3
	concurrency = 32
)

// flow is one kind of load.
type flow struct {
	name                  string
	receivers             []string
	ordered, acknowledged bool
	// retry replaces the usual settings.
	retry string
	// share is its part of the messages, up to most a second: the last flows cost
	// many times what a plain message does. A plan's first flow takes the rest.
	share, most float64
}

var (
	plain   = flow{name: "plain", receivers: []string{"erp"}}
	ordered = flow{name: "ordered", receivers: []string{"ledger"}, ordered: true, share: 0.12, most: 80}
	// patient has retries that outlast a fault.
	patient  = flow{name: "patient", receivers: []string{"crm"}, retry: "schedule: [15s]", share: 0.3, most: 150}
	allFlows = []flow{
		plain,
		patient,
		{name: "several", receivers: []string{"billing", "archive"}, share: 0.18, most: 150},
		ordered,
		{name: "acknowledged", receivers: []string{"warehouse"}, acknowledged: true, share: 0.06, most: 25},
		{name: "both", receivers: []string{"bank"}, ordered: true, acknowledged: true, share: 0.04, most: 15},
	}
)

func (f flow) stream() string { return "REDRIVE_FLOW_" + f.name }

func (f flow) routes() (routes []Route) {
	for _, receiver := range f.receivers {
		routes = append(routes, Route{Flow: f.name, Receiver: receiver, Ordered: f.ordered})
	}
	return routes
}

// rates divides messages a second among flows.
func rates(all []flow, total float64) []float64 {
	each := []float64{total}
	for _, f := range all[1:] {
		rate := min(total*f.share, f.most)
		each[0] -= rate
		each = append(each, rate)
	}
	return each
}

// flowFile has every flow redrive whatever its receiver has not rejected.
func flowFile(all []flow, receiverURL string) string {
	var receivers, flows strings.Builder
	for _, f := range all {
		ack, order := "", ""
		if f.acknowledged {
			ack = ", ack: application, ack_timeout: 8s"
		}
		if f.ordered {
			order = `order: {key: 'header("Key")'}`
		}
		for _, r := range f.routes() {
			fmt.Fprintf(&receivers, "  %s: {http: {url: %s/%v, headers: {Worker: \"${WORKER}\"}}%s}\n", r.Receiver, receiverURL, r, ack)
		}
		fmt.Fprintf(&flows, `  %s:
    subjects: [load.%[1]s]
    to: [%s]
    concurrency: %d
    retry: {%s}
    redrive: {every: 1s, reasons: [http_503, connection, timeout, ack_timeout]}
    %s
`, f.name, strings.Join(f.receivers, ", "), concurrency, cmp.Or(f.retry, fmt.Sprintf("attempts: %d, delay: 50ms", attempts)), order)
	}
	return "receivers:\n" + receivers.String() + "flows:\n" + flows.String()
}
