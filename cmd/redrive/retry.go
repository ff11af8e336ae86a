package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker/admin"
)

func retryCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "retry [ID...]",
		Short: "Send entries again",
		Long: `Have the running workers redrive entries, and wait for the results. A redrive is
one attempt with the current configuration. Success removes the entry, and
failure updates it. Ctrl-C takes back the redrives that have not started.

The exit code is 1 if a redrive failed, or if an entry was skipped because its
flow is paused or no live replica runs it.

` + selectionHelp,
		Example: `  redrive retry --flow orders --limit 1
  redrive retry --reason timeout,connection --since 2h --dry-run
  redrive retry --all --rate 50/s`,
	}
	s := addChangeSelection(c)
	var options admin.RetryOptions
	c.Flags().Func("rate", "start redrives at no more than `RATE`, such as 50/s or 100/5m", func(text string) (err error) {
		options.Rate, err = perSecond(text)
		return err
	})
	c.Flags().BoolVar(&options.NoWait, "no-wait", false, "queue the redrives and do not wait for their results")
	return operate(c, func(o *operator, _ []string) error {
		if s.dryRun {
			return o.dryRun(s.Selection, "redrive")
		}
		return o.retry(s, options)
	})
}

// perSecond reads 50, 50/s or 100/5m.
func perSecond(text string) (float64, error) {
	count, period, _ := strings.Cut(text, "/")
	if period = cmp.Or(strings.TrimSpace(period), "s"); strings.IndexAny(period, "0123456789.") != 0 {
		period = "1" + period
	}
	n, countErr := strconv.ParseFloat(strings.TrimSpace(count), 64)
	per, periodErr := flows.ParseDuration(period)
	if rate := n / per.Seconds(); countErr == nil && periodErr == nil && rate > 0 && !math.IsInf(rate, 0) {
		return rate, nil
	}
	return 0, errors.New("write a count above zero per period, such as 50/s or 100/5m")
}

func (o *operator) retry(s *selection, options admin.RetryOptions) error {
	var counted admin.Counted
	if o.progress.terminal != nil {
		var err error
		if counted, err = o.count(s.Selection); err != nil {
			return err
		}
		s.AsOf = counted.AsOf
	}
	r := o.results("Redriving", counted.Entries)
	options.Result, options.Notice = r.add, func(text string) { o.note("%s", text) }
	totals, err := o.Retry(o.ctx, s.Selection, options)
	r.summarize(totals, err)
	left := totals[admin.Failed] + totals[admin.Skipped]
	if s.wantsUnreadable() {
		left += totals[admin.Unreadable]
	}
	if err == nil && left > 0 {
		return fmt.Errorf("%s could not be delivered", entries(left))
	}
	return err
}

func (o *operator) count(sel admin.Selection) (admin.Counted, error) {
	defer o.progress.clear()
	sel.Progress = o.progress.reading
	return o.Count(o.ctx, sel)
}
