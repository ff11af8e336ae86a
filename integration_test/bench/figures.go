//go:build linux

package main

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// A metric is a kind of figure.
type metric struct{ name, unit string }

var (
	rate       = metric{"rate", "/s"}
	latency    = metric{"latency", " ms"}
	lateness   = metric{"lateness", " ms"}
	memory     = metric{"memory", " MB"}
	workerCPU  = metric{"worker CPU", " µs each"}
	serverCPU  = metric{"server CPU", " µs each"}
	idleCPU    = metric{"idle CPU", "%"}
	startTime  = metric{"start", " ms"}
	resumeTime = metric{"resume", " ms"}

	storeRate    = metric{"stored", "/s"}
	storeTime    = metric{"stored in", " ms"}
	retryTime    = metric{"retry", " ms"}
	statusTime   = metric{"status", " ms"}
	showTime     = metric{"show", " ms"}
	firstRowTime = metric{"list", " ms"}
	overviewTime = metric{"overview", " ms"}
	pageTime     = metric{"messages page", " ms"}
	scanRate     = metric{"scan", "/s"}
	groupRate    = metric{"grouped", "/s"}
	groupTime    = metric{"grouped in", " ms"}
	groupMemory  = metric{"group memory", " MB"}

	cliList    = metric{"cli list", "/s"}
	cliSearch  = metric{"cli search", "/s"}
	apiList    = metric{"api list", "/s"}
	cliRetry   = metric{"cli retry", "/s"}
	apiRetry   = metric{"api retry", "/s"}
	cliDiscard = metric{"cli discard", "/s"}
	apiDiscard = metric{"api discard", "/s"}
)

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

// format gives three significant digits, with commas between thousands.
func (m metric) format(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	text := strconv.FormatFloat(rounded, 'f', -1, 64)
	for i := len(text) - 3; rounded >= 1000 && i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text + m.unit
}

// figures are what one run measured.
type figures map[metric]float64

func (f figures) String() string {
	var parts []string
	for m, value := range f {
		parts = append(parts, m.name+" "+m.format(value))
	}
	slices.Sort(parts)
	return strings.Join(parts, "; ")
}

// results holds the figures of each trial's runs.
type results map[*trial][]figures

// median is not ok if any run failed to give the figure.
func (r results) median(t *trial, m metric) (_ float64, ok bool) {
	var values []float64
	for _, f := range r[t] {
		if value, ok := f[m]; ok {
			values = append(values, value)
		}
	}
	n := len(values)
	if n == 0 || n < len(r[t]) {
		return 0, false
	}
	slices.Sort(values)
	return (values[(n-1)/2] + values[n/2]) / 2, true
}
