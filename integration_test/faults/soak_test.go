//go:build faults

package faults

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const samples = 15

// gauges are the worker's metrics that must stay level, with the rise that is
// still noise. Slots and their connections start as they are first needed, and
// the collector lets garbage gather.
var gauges = map[string]float64{
	"go_goroutines":                 6 * concurrency,
	"process_open_fds":              6 * concurrency,
	"go_memstats_next_gc_bytes":     12 << 20,
	"process_resident_memory_bytes": 32 << 20,
}

// series is one thing's samples.
type series struct {
	values []float64
	slack  float64
}

type watch map[string]*series

// add pads with zeros for the samples in which the thing was absent.
func (w watch) add(name string, sample int, value, slack float64) {
	if w[name] == nil {
		w[name] = &series{values: make([]float64, samples), slack: slack}
	}
	w[name].values[sample] = value
}

// soak samples workers and streams under a steady load without faults.
func (r *run) soak() {
	w := watch{}
	r.underLoad(func() {
		for i := range samples {
			r.sleep(time.Until(r.began.Add(r.duration * time.Duration(i+1) / samples)))
			r.sampleWorkers(w, i)
			r.sampleStreams(w, i)
		}
	})
	r.conclude()
	var rows []string
	for _, name := range slices.Sorted(maps.Keys(w)) {
		middle, last, level := Trend(w[name].values, w[name].slack)
		// A short run ends before the first of these has expired.
		if !level && r.duration >= 3*expiring[name] {
			r.t.Errorf("%s grows: %.0f", name, w[name].values)
		}
		rows = append(rows, fmt.Sprintf("%s\t%.0f\t%.0f", name, middle, last))
	}
	r.t.Log("\n" + table("median\tmiddle third\tlast third", rows))
}

func (r *run) sampleWorkers(w watch, sample int) {
	for _, p := range r.workers {
		r.await(p.name+" shows its metrics", func() error {
			text, err := get(p.web + "/metrics")
			if err != nil {
				return err
			}
			for name, slack := range gauges {
				_, rest, _ := strings.Cut(text, "\n"+name+" ")
				number, _, _ := strings.Cut(rest, "\n")
				value, err := strconv.ParseFloat(number, 64)
				if err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				w.add(name+" "+p.name, sample, value, slack)
			}
			return nil
		})
	}
}

func (r *run) sampleStreams(w watch, sample int) {
	// Five seconds of backlog are a busy machine. checkNothingStays has no slack.
	backlog := 5 * float64(r.messages) / r.duration.Seconds()
	for name, n := range r.leftovers() {
		w.add(name, sample, float64(n), backlog)
	}
	r.await("the consumers are counted", func() error {
		ctx, cancel := r.call()
		defer cancel()
		account, err := r.js.AccountInfo(ctx)
		if err == nil {
			w.add("consumers", sample, float64(account.Consumers), float64(len(r.flows)))
		}
		return err
	})
}
