//go:build faults

package faults

import (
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
	// share weighs its part of the messages.
	share int
}

var (
	plain    = flow{name: "plain", receivers: []string{"erp"}, share: 60}
	ordered  = flow{name: "ordered", receivers: []string{"ledger"}, ordered: true, share: 12}
	allFlows = []flow{
		plain,
		{name: "several", receivers: []string{"billing", "archive"}, share: 18},
		ordered,
		{name: "acknowledged", receivers: []string{"warehouse"}, acknowledged: true, share: 6},
		{name: "both", receivers: []string{"bank"}, ordered: true, acknowledged: true, share: 4},
	}
)

func (f flow) stream() string { return "REDRIVE_FLOW_" + f.name }

func (f flow) routes() (routes []Route) {
	for _, receiver := range f.receivers {
		routes = append(routes, Route{Flow: f.name, Receiver: receiver, Ordered: f.ordered})
	}
	return routes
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
    retry: {attempts: %d, delay: 50ms}
    redrive: {every: 1s, reasons: [http_503, connection, timeout, ack_timeout]}
    %s
`, f.name, strings.Join(f.receivers, ", "), concurrency, attempts, order)
	}
	return "receivers:\n" + receivers.String() + "flows:\n" + flows.String()
}
