package flows

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func drawRetry(t *rapid.T) Retry {
	duration := rapid.Custom(func(t *rapid.T) time.Duration {
		return time.Duration(rapid.Int64Range(int64(time.Millisecond), int64(maxDuration)).Draw(t, "duration"))
	})
	r := Retry{Jitter: rapid.Ptr(rapid.Float64Range(0, 1), true).Draw(t, "jitter")}
	if rapid.Bool().Draw(t, "scheduled") {
		r.Schedule = rapid.SliceOfN(duration, 1, 5).Draw(t, "schedule")
	} else {
		r.Attempts = rapid.IntRange(1, MaxAttempts).Draw(t, "attempts")
		r.Factor = rapid.Float64Range(1, maxFactor).Draw(t, "factor")
		a, b := duration.Draw(t, "delay"), duration.Draw(t, "max_delay")
		r.Delay, r.MaxDelay = min(a, b), max(a, b)
	}
	p := preparation{report: &report{}}
	if r = p.retry("retry", r); p.err() != nil {
		t.Fatal(p.err())
	}
	return r
}

func TestOnlyATransientFailureUnderTheLimitIsRetried(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := drawRetry(t)
		attempt := max(1, r.Attempts+rapid.IntRange(-3, 3).Draw(t, "from the limit"))
		want := map[Outcome]Action{Delivered: Complete, Deferred: Wait, Permanent: Escalate, Transient: Escalate}
		if attempt < r.Attempts {
			want[Transient] = RetryLater
		}
		for outcome, action := range want {
			if v := r.Verdict(outcome, attempt, time.Minute, 0.5); v.Action != action || (v.Delay > 0) != (action == RetryLater) {
				t.Fatalf("%s at attempt %d gave %+v, want %d", outcome, attempt, v, action)
			}
		}
	})
}

func TestDelaysKeepTheirBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := drawRetry(t)
		if r.Attempts == 1 {
			return
		}
		attempt := rapid.IntRange(1, r.Attempts-1).Draw(t, "attempt")
		random := rapid.Float64Range(0, math.Nextafter(1, 0)).Draw(t, "random")
		asked := time.Duration(rapid.Int64().Draw(t, "retry after"))
		base, jittered := r.Verdict(Transient, attempt, 0, 0).Delay, r.Verdict(Transient, attempt, 0, random).Delay
		switch before := r.Verdict(Transient, max(attempt-1, 1), 0, 0).Delay; {
		case r.Schedule != nil && base != r.Schedule[attempt-1]:
			t.Fatalf("delay %s is not the schedule's", base)
		case r.Schedule == nil && (base < before || base < r.Delay || base > r.MaxDelay || attempt == 1 && base != r.Delay):
			t.Fatalf("delay %s after %s", base, before)
		case jittered < base || float64(jittered-base) > float64(base)**r.Jitter:
			t.Fatalf("jitter made %s of %s", jittered, base)
		}
		got := r.Verdict(Transient, attempt, asked, random).Delay
		if got < jittered || got < min(asked, time.Hour) || got > max(jittered, time.Hour) || asked <= jittered && got != jittered {
			t.Fatalf("Retry-After %s made %s of %s", asked, got, jittered)
		}
	})
}

func TestTheDefaultTimetable(t *testing.T) {
	r := DefaultRetry()
	var got []string
	for _, step := range r.Timetable() {
		got = append(got, FormatDuration(step.Elapsed))
	}
	if want := []string{"0s", "5s", "15s", "35s", "1m15s", "2m35s", "5m15s", "10m35s", "21m15s", "36m15s"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for code, want := range map[int]bool{400: false, 401: true, 403: true, 404: false, 408: true, 429: true, 500: true, 599: true, 302: false} {
		if r.Retries(code) != want {
			t.Errorf("Retries(%d) is not %v", code, want)
		}
	}
}

func TestALongTimetableEndsWithTheLastAttempt(t *testing.T) {
	r := Retry{Attempts: 1000, Delay: time.Second, Factor: 1}.withDefaults()
	if steps := r.Timetable(); len(steps) != 50 || steps[49] != (Step{1000, time.Second, 999 * time.Second}) {
		t.Errorf("got %d steps, ending with %+v", len(steps), steps[len(steps)-1])
	}
}

func TestTicks(t *testing.T) {
	friday := time.Date(2027, 1, 1, 18, 57, 0, 0, time.UTC).In(time.FixedZone("local", 3*3600))
	for timer, want := range map[string]string{
		`{every: 1m}`:                               "2027-01-01T18:58:00Z",
		`{every: 7d}`:                               "2027-01-07T00:00:00Z",
		`{cron: "*/5 8-18 * * MON-FRI"}`:            "2027-01-04T08:00:00Z",
		`{cron: "CRON_TZ=Europe/Berlin 0 9 * * *"}`: "2027-01-02T08:00:00Z",
		`{cron: "@Daily"}`:                          "2027-01-02T00:00:00Z",
	} {
		next := loaded(t, flowWith("redrive: "+timer)).Flows["orders"].Redrive.Next(friday)
		check(t, timer, next.UTC().Format(time.RFC3339), nil, want)
	}
}

func TestTheTimerSelectsEntries(t *testing.T) {
	listed := Redrive{Reasons: []Reason{"http_404", "smtp_4xx"}, MaxRedrives: 2}
	for i, c := range []struct{ got, want bool }{
		{new(Redrive).Takes(ReasonTimeout, true, 1000), true},
		{new(Redrive).Takes("http_404", false, 0), false},
		{(&Redrive{Reasons: []Reason{"all"}}).Takes(ReasonCrash, false, 0), true},
		{listed.Takes("http_404", false, 1), true},
		{listed.Takes("http_404", false, 2), false},
		{listed.Takes("smtp_451", false, 0), true},
		{listed.Takes("http_451", true, 0), false},
	} {
		if c.got != c.want {
			t.Errorf("case %d: got %v", i, c.got)
		}
	}
}
