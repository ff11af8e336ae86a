//go:build linux

package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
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

// table puts lines, by row name, in the order of rows.
func table(lines map[string]string) string {
	var text strings.Builder
	text.WriteString("| Row | Work | Redrive | Baseline | Ratio | Target | Result | Runs |\n|---|---|--:|--:|--:|---|---|--:|\n")
	for _, r := range rows {
		if line, ok := lines[r.name]; ok {
			text.WriteString(line + "\n")
		}
	}
	return text.String()
}

const openMarker, closeMarker = "<!-- results -->", "<!-- /results -->"

func readDoc(path string) (before, inside, after string, err error) {
	text, err := os.ReadFile(path)
	before, rest, _ := strings.Cut(string(text), openMarker)
	inside, after, found := strings.Cut(rest, closeMarker)
	if err == nil && !found {
		err = fmt.Errorf("%s needs the lines %s and %s", path, openMarker, closeMarker)
	}
	return before, inside, after, err
}

// updateDoc replaces the fresh rows in a file's table, and keeps the others.
func updateDoc(path string, fresh map[string]string) error {
	before, inside, after, err := readDoc(path)
	if err != nil {
		return err
	}
	lines := map[string]string{}
	for line := range strings.Lines(inside) {
		if parts := strings.Split(line, "`"); len(parts) > 2 {
			lines[parts[1]] = strings.TrimSpace(line)
		}
	}
	maps.Copy(lines, fresh)
	return os.WriteFile(path, []byte(before+openMarker+"\n"+table(lines)+closeMarker+after), 0o644)
}
