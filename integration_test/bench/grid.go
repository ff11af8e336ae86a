//go:build linux

package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// The grid has no peers and no targets. It crosses each feature with each size
// and load, to show what is slow where no row looks.

var sizes = []int{100, 4 * kib, 48 * kib, 900 * kib}

const sizeColumns = "| 100 B | 4 KiB | 48 KiB | 900 KiB |\n|---|--:|--:|--:|--:|\n"

var features = []struct {
	name string
	plan
}{
	{"plain", plan{}},
	{"go-api", plan{Consumer: "handler", Receiver: goHandler}},
	{"expression", plan{Receiver: withExpression, Header: "X-Customer"}},
	{"xpath", plan{XML: true, Receiver: withXPath, Header: "X-Customer"}},
	{"signing", plan{Receiver: withSignature, Header: "Webhook-Signature"}},
	{"tls", plan{Receiver: overTLS}},
	{"request", plan{Receiver: byRequest}},
	{"publish", plan{Receiver: byPublish}},
	{"existing", plan{Existing: "ORDERS"}},
	{"three-receivers", plan{Receivers: 3}},
	{"order-100-keys", plan{Flow: byKey, Keys: 100}},
	{"order-new-keys", plan{Flow: byKey, Keys: 100_000}},
	{"application-ack", plan{Receiver: deferring}},
	{"events-all", plan{Flow: "events: all"}},
}

// fitting gives as many messages as fit into megabytes, up to most.
func fitting(megabytes, size, most int) int { return min(megabytes<<20/size, most) }

var grid = []sheet{
	loadSheet("drain", rate, func(p *plan) { p.Messages = fitting(250, p.Size, 30_000) }),
	loadSheet("slow", rate, func(p *plan) { p.Messages, p.Takes = fitting(400, p.Size, 1600), 50*time.Millisecond }),
	loadSheet("steady", latency, func(p *plan) { p.Pace = fitting(20, p.Size, 1000); p.Messages = max(2*p.Pace, 100) }),
	storeSheet(),
}

func loadSheet(load string, m metric, shape func(*plan)) sheet {
	s := sheet{name: load, header: "| Row " + sizeColumns}
	for _, f := range features {
		name := load + "-" + f.name
		// A stream cannot be made to take its time.
		if trials := bySize(name, f.plan, shape); trials[0].Takes == 0 || f.Receiver != byPublish {
			s.lines = append(s.lines, gridLine(name, m, trials))
		}
	}
	return s
}

func storeSheet() sheet {
	trials := bySize("entries", failing(0), func(p *plan) { p.Messages = fitting(250, p.Size, 20_000) })
	for _, t := range trials {
		t.script = (*run).operateAll
	}
	s := sheet{name: "entries", header: "| Row " + sizeColumns}
	for _, m := range []metric{storeRate, cliList, cliSearch, apiList, cliRetry, apiRetry, cliDiscard, apiDiscard} {
		s.lines = append(s.lines, gridLine("entries-"+strings.ReplaceAll(m.name, " ", "-"), m, trials))
	}
	return s
}

func bySize(name string, p plan, shape func(*plan)) (trials []*trial) {
	for _, size := range sizes {
		t := single(fmt.Sprint(name, "-", size), p)
		t.Size = size
		shape(&t.plan)
		trials = append(trials, t)
	}
	return trials
}

func gridLine(name string, m metric, trials []*trial) line {
	return line{name, trials, func(found results, _ float64) string {
		cells := []string{"`" + name + "`"}
		for _, t := range trials {
			var cell string
			if value, ok := found.median(t, m); ok {
				cell = m.format(value)
			}
			cells = append(cells, cmp.Or(cell, "**run failed**"))
		}
		return "| " + strings.Join(cells, " | ") + " |"
	}}
}
