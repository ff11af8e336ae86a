package monitor

import (
	"fmt"
	"time"

	"github.com/redrive-nats/redrive/worker/admin"
)

// chart is bars in a box that is 100 high and 10 wide for each.
type chart struct {
	Title, Tone string
	// Sum is of all bars, and PartSum of their marked parts.
	Sum, PartSum uint64
	// Top is the value at the upper edge.
	Top          uint64
	Bars         []bar
	Width        int
	Unit         string
	From, Middle string
}

type bar struct {
	X            int
	Height, Part float64
	Label        string
}

// charts gives deliveries and failures a scale each: a few failures must not
// vanish beside many deliveries.
func charts(periods []admin.Period) []chart {
	return []chart{
		plot(chart{Title: "Completed", Tone: "completed"}, periods, func(c admin.Counts) (uint64, uint64, string) {
			return c.Completed, 0, grouped(c.Completed) + " completed"
		}),
		plot(chart{Title: "Failed attempts", Tone: "retrying"}, periods, func(c admin.Counts) (uint64, uint64, string) {
			return c.Failed, c.Escalated, fmt.Sprintf("%s failed, %s escalated", grouped(c.Failed), grouped(c.Escalated))
		}),
	}
}

func plot(c chart, periods []admin.Period, read func(admin.Counts) (value, part uint64, label string)) chart {
	c.Width, c.Unit, c.From, c.Middle = 10*len(periods), "minute", "60 min ago", "30 min"
	if periods[1].Start.Sub(periods[0].Start) == time.Hour {
		c.Unit, c.From, c.Middle = "hour", "24 h ago", "12 h"
	}
	for _, p := range periods {
		value, part, _ := read(p.Counts)
		c.Sum, c.PartSum, c.Top = c.Sum+value, c.PartSum+part, max(c.Top, value, part)
	}
	c.Top = roundUp(c.Top)
	for i, p := range periods {
		value, part, label := read(p.Counts)
		c.Bars = append(c.Bars, bar{10 * i, c.height(value), c.height(part), p.Start.Format("15:04 UTC: ") + label})
	}
	return c
}

// height keeps the smallest value visible.
func (c chart) height(value uint64) float64 {
	if value == 0 {
		return 0
	}
	return max(float64(1000*value/c.Top)/10, 2)
}

// roundUp gives a round, even number that is no less than n.
func roundUp(n uint64) uint64 {
	for scale := uint64(1); ; scale *= 10 {
		for _, step := range []uint64{2, 4, 6, 8, 10} {
			if step*scale >= n {
				return step * scale
			}
		}
	}
}

// Half is the value at the middle line.
func (c chart) Half() uint64 { return c.Top / 2 }
