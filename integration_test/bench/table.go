//go:build linux

package main

import (
	"cmp"
	"fmt"
	"strings"
)

// A row compares one figure of Redrive's with a baseline, a target or both.
type row struct {
	name, work string
	ours       *trial
	metric     metric
	// against names the baseline. Its metric is ours, unless baseMetric is set.
	against    string
	base       *trial
	baseMetric metric
	target     target
}

// A target judges our figure and the baseline's. The zero value is no target.
type target struct {
	// text may hold $UNIT, for the unit of the row's metric.
	text string
	met  func(ours, base float64) bool
}

func atLeast(ratio float64) target {
	return target{fmt.Sprintf("≥ %g×", ratio), func(ours, base float64) bool { return ours >= ratio*base }}
}

func atMost(ratio float64) target {
	return target{fmt.Sprintf("≤ %g×", ratio), func(ours, base float64) bool { return ours <= ratio*base }}
}

func under(limit float64) target {
	return target{"< " + metric{unit: "$UNIT"}.format(limit), func(ours, _ float64) bool { return ours < limit }}
}

func within(margin float64) target {
	return target{fmt.Sprintf("≤ baseline + %g$UNIT", margin), func(ours, base float64) bool { return ours <= base+margin }}
}

func (t target) goal(ratio float64) target {
	t.text += fmt.Sprintf(" (goal %g×)", ratio)
	return t
}

func (r row) line(found results, scale float64) string {
	var ourCell, baseCell, ratioCell, verdict string
	ours, ok := found.median(r.ours, r.metric)
	if ok {
		ourCell = r.metric.format(ours)
	}
	baseMetric, runs := cmp.Or(r.baseMetric, r.metric), len(found[r.ours])
	base, baseOK := found.median(r.base, baseMetric)
	if baseOK {
		baseCell, runs = r.against+": "+baseMetric.format(base), min(runs, len(found[r.base]))
	}
	if ok && baseOK {
		ratioCell = fmt.Sprintf("%.2f×", ours/base)
	}
	switch {
	case !ok || r.base != nil && !baseOK:
		verdict = "**run failed**"
	case r.target.met == nil:
	case r.target.met(ours, base):
		verdict = "met"
	default:
		verdict = "**missed**"
	}
	runsCell := fmt.Sprint(runs)
	if scale != 1 {
		runsCell += fmt.Sprintf(" at scale %g", scale)
	}
	target := strings.ReplaceAll(r.target.text, "$UNIT", r.metric.unit)
	return "| " + strings.Join([]string{"`" + r.name + "`", r.work, ourCell, baseCell, ratioCell, target, verdict, runsCell}, " | ") + " |"
}
