package flows

import (
	"cmp"
	"slices"
	"time"
)

const (
	// MaxAttempts is the largest Retry.Attempts.
	MaxAttempts = 1_000_000
	maxFactor   = 100
)

func (r Retry) withDefaults() Retry {
	if r.Schedule = slices.Clone(r.Schedule); len(r.Schedule) > 0 {
		r.Attempts = len(r.Schedule) + 1
	} else {
		r.Attempts = cmp.Or(r.Attempts, 10)
		r.Delay = cmp.Or(r.Delay, 5*time.Second)
		r.Factor = cmp.Or(r.Factor, 2)
		r.MaxDelay = cmp.Or(r.MaxDelay, max(15*time.Minute, r.Delay))
	}
	jitter := valueOf(r.Jitter)
	if r.Jitter == nil && r.Factor != 1 {
		jitter = 0.2
	}
	r.Jitter = &jitter
	if r.Statuses = slices.Clone(r.Statuses); r.Statuses == nil {
		r.Statuses = []StatusRange{{401, 401}, {403, 403}, {408, 408}, {429, 429}, {500, 599}}
	}
	return r
}

func (p *preparation) retry(key string, given Retry) Retry {
	r := given.withDefaults()
	if given.Schedule != nil {
		p.schedule(key, given)
	} else {
		p.backoff(key, r)
	}
	if !(*r.Jitter >= 0 && *r.Jitter <= 1) {
		p.add(key+".jitter", "%v is out of range; use a share from 0 to 1, such as 0.2", *r.Jitter)
	}
	for i, s := range r.Statuses {
		if !s.valid() {
			p.add(itemKey(key+".statuses", i), "%v", notAStatus(s.String()))
		}
	}
	return r
}

func (p *preparation) backoff(key string, r Retry) {
	p.count(key+".attempts", r.Attempts, 0, MaxAttempts)
	p.duration(key+".delay", r.Delay, 0)
	if r.MaxDelay != r.Delay {
		p.duration(key+".max_delay", r.MaxDelay, 0)
	}
	if !(r.Factor >= 1 && r.Factor <= maxFactor) {
		p.add(key+".factor", "%v is out of range; use a number from 1 (a fixed interval) to %d", r.Factor, maxFactor)
	}
	if r.MaxDelay < r.Delay && !p.unread[key+".delay"] {
		p.add(key+".max_delay", "%s is shorter than the delay of %s; raise it or lower the delay", FormatDuration(r.MaxDelay), FormatDuration(r.Delay))
	}
}

func (p *preparation) schedule(key string, r Retry) {
	if len(r.Schedule) == 0 {
		p.add(key+".schedule", "is empty; list the delays, or write attempts: 1 for no retry")
	}
	for i, delay := range r.Schedule {
		p.duration(itemKey(key+".schedule", i), cmp.Or(delay, time.Nanosecond), 0)
	}
	beside := map[string]bool{
		// A prepared Retry has the attempts that its schedule makes.
		"attempts":  r.Attempts != 0 && (r.Attempts != len(r.Schedule)+1 || p.lines[key+".attempts"] > 0),
		"delay":     r.Delay != 0,
		"factor":    r.Factor != 0,
		"max_delay": r.MaxDelay != 0,
	}
	for _, name := range sortedKeys(beside) {
		if beside[name] {
			p.add(key+"."+name, "contradicts schedule, which sets the attempts and every delay; remove one of them")
		}
	}
}
