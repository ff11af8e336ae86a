package flows

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // CRON_TZ must work in an image without zone files.

	"github.com/robfig/cron/v3"
)

const (
	// MaxAttempts is the largest Retry.Attempts.
	MaxAttempts = 1_000_000
	maxFactor   = 100
	maxBatch    = 1_000_000
)

var codedReason = regexp.MustCompile(`^((http|smtp)_[1-5](\d\d|xx)|service_(\d+|\dxx))$`)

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

func (p *preparation) redrive(key string, r Redrive) *Redrive {
	p.duration(key+".every", r.Every, 0)
	r.Batch = p.count(key+".batch", r.Batch, 1000, maxBatch)
	p.count(key+".max_redrives", r.MaxRedrives, 0, 1e9)
	r.schedule = nil
	switch {
	case r.Cron != "" && r.Every != 0:
		p.add(key+".cron", "contradicts every; keep one of them")
	case r.Cron != "":
		r.schedule = p.cron(key+".cron", r.Cron)
	case !p.unread[key+".cron"]:
		p.require(key+".every", r.Every != 0, `say when the timer runs, with every: 1m or cron: "*/5 * * * *"`)
	}
	if r.Reasons != nil && len(r.Reasons) == 0 {
		p.add(key+".reasons", "is empty; list reasons, write all, or leave it out for those that retry retries")
	}
	r.Reasons = slices.Clone(r.Reasons)
	for i, reason := range r.Reasons {
		r.Reasons[i] = p.reason(itemKey(key+".reasons", i), reason)
	}
	return &r
}

func (p *preparation) reason(key string, given Reason) Reason {
	if lower := strings.ToLower(string(given)); codedReason.MatchString(lower) {
		return Reason(lower)
	}
	return word(p, key, cmp.Or(given, " "), allReasons, "http_404", "http_5xx", "service_500", "smtp_550",
		ReasonConnection, ReasonTimeout, ReasonRejected, ReasonHandler, ReasonPanic, ReasonCrash,
		ReasonExpression, ReasonNoReceiver, ReasonTooLarge, ReasonAckNegative, ReasonAckTimeout)
}

func (p *preparation) cron(key, given string) cron.Schedule {
	// The zone is always named, since the parser would take the machine's.
	zone, fields := "CRON_TZ=UTC", strings.Fields(given)
	if len(fields) > 0 && strings.Contains(fields[0], "TZ=") {
		zone, fields = fields[0], fields[1:]
	}
	parsed, err := cron.ParseStandard(zone + " " + strings.ToLower(strings.Join(fields, " ")))
	_, isCalendar := parsed.(*cron.SpecSchedule)
	switch {
	case err != nil:
		p.add(key, `%q is not a cron schedule (%v); write minute, hour, day, month and weekday, such as "*/5 8-18 * * MON-FRI"`, given, err)
	case !isCalendar:
		p.add(key, "%q is an interval; write it as every: 5m", given)
	case parsed.Next(time.Unix(0, 0)).IsZero():
		p.add(key, "%q never comes; check the day and the month", given)
	}
	return parsed
}
