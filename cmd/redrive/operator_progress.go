package main

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
)

// progress is a bar on a terminal, and nothing elsewhere. Quick work shows none.
type progress struct {
	terminal io.Writer
	started  time.Time
	label    string
	bar      *progressbar.ProgressBar
	// shown is when the bar was last drawn, and zero while the line is clean.
	shown time.Time
}

const (
	progressAfter = 300 * time.Millisecond
	progressEvery = 100 * time.Millisecond
)

func newProgress(w io.Writer) progress {
	if terminalWidth(w) == 0 {
		return progress{}
	}
	return progress{terminal: w, started: time.Now()}
}

func (p *progress) show(label string, done, total int) {
	if p.terminal == nil || total == 0 || time.Since(p.started) < progressAfter || time.Since(p.shown) < progressEvery {
		return
	}
	// A bar that has reached its end never moves again, and the total is an estimate.
	total = max(total, done+1)
	if p.label != label {
		p.clear()
		p.label, p.bar = label, progressbar.NewOptions(total,
			progressbar.OptionSetWriter(p.terminal), progressbar.OptionSetDescription(label),
			progressbar.OptionShowCount(), progressbar.OptionSetWidth(20), progressbar.OptionUseANSICodes(true))
	} else if p.bar.GetMax() != total {
		p.bar.ChangeMax(total)
	}
	_ = p.bar.Set(done) // A bar that cannot be drawn is no failure.
	p.shown = time.Now()
}

// reading is a Query.Progress.
func (p *progress) reading(read, total int) { p.show("Reading", read, total) }

func (p *progress) clear() {
	if !p.shown.IsZero() {
		_, _ = io.WriteString(p.terminal, "\r\x1b[2K")
		p.shown = time.Time{}
	}
}
