package main

import (
	"bufio"
	"slices"
	"strings"
)

// column is a table's heading, and how the cells under it behave.
type column struct {
	title string
	// number aligns the cells to the right.
	number bool
	// prose is cut first when the terminal is narrow, and optional is left out
	// if it has only empty cells.
	prose, optional bool
}

// table prints any number of rows in bounded memory: the first ones set the widths.
type table struct {
	out     *bufio.Writer
	columns []column
	// limit is the width of the terminal, or zero to cut nothing.
	limit  int
	first  [][]string
	widths []int
}

const (
	sampleRows = 200
	gap        = 2
	minProse   = 12
	// maxPadding keeps one huge cell from padding a whole column.
	maxPadding = 100
)

func (o *operator) table(columns ...column) *table {
	return &table{out: o.out, columns: columns, limit: o.width}
}

func (t *table) add(cells ...string) {
	for i, cell := range cells {
		cells[i] = printable(cell)
	}
	if t.widths != nil {
		t.print(cells)
	} else if t.first = append(t.first, cells); len(t.first) == sampleRows {
		t.flush()
	}
}

// flush prints the rows that were kept back. A table without rows prints nothing.
func (t *table) flush() {
	if len(t.first) == 0 {
		return
	}
	t.measure()
	titles := make([]string, len(t.columns))
	for i, c := range t.columns {
		if t.widths[i] > 0 {
			titles[i] = c.title
		}
	}
	for _, row := range slices.Insert(t.first, 0, titles) {
		t.print(row)
	}
	t.first = nil
}

func (t *table) measure() {
	t.widths = make([]int, len(t.columns))
	total := -gap
	for i, c := range t.columns {
		for _, row := range t.first {
			t.widths[i] = max(t.widths[i], min(cellWidth(row[i]), maxPadding))
		}
		if t.widths[i] > 0 || !c.optional {
			t.widths[i] = max(t.widths[i], len(c.title))
			total += t.widths[i] + gap
		}
	}
	for ; t.limit > 0 && total > t.limit; total-- {
		widest := -1
		for i, c := range t.columns {
			if c.prose && t.widths[i] > minProse && (widest < 0 || t.widths[i] > t.widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return
		}
		t.widths[widest]--
	}
}

func (t *table) print(cells []string) {
	var line strings.Builder
	for i, cell := range cells {
		c, width := t.columns[i], t.widths[i]
		if width == 0 && cell == "" {
			continue
		}
		if c.prose && t.limit > 0 && i < len(cells)-1 {
			cell = shorten(cell, max(width, minProse))
		}
		padding := strings.Repeat(" ", max(width-cellWidth(cell), 0))
		if c.number {
			cell, padding = padding+cell, ""
		}
		line.WriteString(cell + padding + "  ")
	}
	text := strings.TrimRight(line.String(), " ")
	if t.limit > 0 {
		text = shorten(text, t.limit)
	}
	_, _ = t.out.WriteString(text + "\n") // The writer keeps its first error.
}
