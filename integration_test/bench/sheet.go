//go:build linux

package main

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

// A sheet is one table. In a file it stands between <!-- name --> and <!-- /name -->.
type sheet struct {
	name, header string
	lines        []line
}

// A line is made from the results of its trials.
type line struct {
	name   string
	trials []*trial
	text   func(found results, scale float64) string
}

func resultSheet() sheet {
	s := sheet{name: "results", header: "| Row | Work | Redrive | Baseline | Ratio | Target | Result | Runs |\n|---|---|--:|--:|--:|---|---|--:|\n"}
	for _, r := range rows {
		s.lines = append(s.lines, line{r.name, []*trial{r.ours, r.base}, r.line})
	}
	return s
}

// chosen lists the lines whose names match.
func (s sheet) chosen(names *regexp.Regexp) []line {
	return slices.DeleteFunc(slices.Clone(s.lines), func(l line) bool { return !names.MatchString(l.name) })
}

// table puts texts, by name, in the order of the lines.
func (s sheet) table(texts map[string]string) string {
	table := s.header
	for _, l := range s.lines {
		if text, ok := texts[l.name]; ok {
			table += text + "\n"
		}
	}
	return table
}

// update replaces the fresh lines in a file's table, and keeps the others.
func (s sheet) update(path string, fresh map[string]string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	start, end := "<!-- "+s.name+" -->", "<!-- /"+s.name+" -->"
	before, rest, _ := strings.Cut(string(text), start)
	inside, after, found := strings.Cut(rest, end)
	if !found {
		return fmt.Errorf("%s needs the lines %s and %s", path, start, end)
	}
	texts := map[string]string{}
	for old := range strings.Lines(inside) {
		if parts := strings.Split(old, "`"); len(parts) > 2 {
			texts[parts[1]] = strings.TrimSpace(old)
		}
	}
	maps.Copy(texts, fresh)
	return os.WriteFile(path, []byte(before+start+"\n"+s.table(texts)+end+after), 0o644)
}
