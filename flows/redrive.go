package flows

import (
	"slices"
	"time"
)

// allReasons in Redrive.Reasons takes every entry.
const allReasons Reason = "all"

// Next gives the first tick of a prepared timer that is later than after. Every
// is aligned to the Unix epoch, so that all replicas agree on the ticks.
func (r *Redrive) Next(after time.Time) time.Time {
	if r.schedule != nil {
		return r.schedule.Next(after.UTC())
	}
	every := int64(r.Every)
	return time.Unix(0, (after.UnixNano()/every+1)*every).UTC()
}

// Takes reports whether the timer redrives an entry. retryable says whether its
// last failure was of a kind that is retried.
func (r *Redrive) Takes(reason Reason, retryable bool, redrives int) bool {
	if r.MaxRedrives > 0 && redrives >= r.MaxRedrives {
		return false
	}
	if len(r.Reasons) == 0 {
		return retryable
	}
	return slices.ContainsFunc(r.Reasons, func(listed Reason) bool { return listed == allReasons || listed.Covers(reason) })
}
