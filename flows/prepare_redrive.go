package flows

import (
	"cmp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // CRON_TZ must work in an image without zone files.

	"github.com/robfig/cron/v3"
)

const maxBatch = 1_000_000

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
	if reason, ok := ParseReason(string(given)); ok {
		return reason
	}
	return word(p, key, cmp.Or(given, " "), append([]Reason{allReasons}, Reasons()...)...)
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
