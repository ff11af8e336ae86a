package main

import (
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/admin"
)

func listCommand() *cobra.Command {
	c := &cobra.Command{
		Use:     "list [ID...]",
		Aliases: []string{"ls"},
		Short:   "List the entries of the data store",
		Long: `List the entries of all buckets, oldest first. With --json each is printed whole,
with its payload and history.

` + selectionHelp,
		Example: `  redrive list --group
  redrive list --flow orders --reason http_5xx --since 2h
  redrive list --contains 4711 --json | jq -r .payload`,
	}
	s := addSelection(c)
	group := c.Flags().Bool("group", false, "count by flow, receiver, reason, custom status and error, with digits masked")
	return operate(c, func(o *operator, _ []string) error {
		if *group {
			return o.listGroups(s.Selection)
		}
		n, err := o.listEntries(s.Selection)
		if n == 0 && err == nil {
			o.note(noEntries)
		}
		return err
	})
}

func (o *operator) listEntries(sel admin.Selection) (n int, err error) {
	t := o.table(column{title: "KEY"}, column{title: "AGE", number: true}, column{title: "ATTEMPTS", number: true},
		column{title: "REASON"}, column{title: "ERROR", prose: true})
	if !o.json {
		sel.Detail = store.Summary
	}
	sel.Unreadable = o.noteUnreadable()
	shown, started := 0, time.Now()
	sel.Progress = func(read, total int) {
		// A slow search shows what it has found so far.
		if n > shown && time.Since(started) > progressAfter {
			shown = n
			t.flush()
			o.flush()
		}
		o.progress.reading(read, total)
	}
	err = o.List(o.ctx, sel, func(e admin.Entry) error {
		if n++; o.width > 0 {
			o.progress.clear()
		}
		if o.json {
			return o.printJSON(e)
		}
		t.add(e.String(), age(e.StoredAt), strconv.Itoa(e.Attempts), string(e.Reason), e.Error)
		return nil
	})
	t.flush()
	return n, err
}

func (o *operator) listGroups(sel admin.Selection) error {
	sel.Unreadable, sel.Progress = o.noteUnreadable(), o.progress.reading
	groups, err := o.Group(o.ctx, sel)
	if o.progress.clear(); err == nil && len(groups) == 0 {
		o.note(noEntries)
	}
	t := o.table(column{title: "COUNT", number: true}, column{title: "OLDEST", number: true},
		column{title: "FLOW"}, column{title: "RECEIVER"}, column{title: "REASON"},
		column{title: "STATUS", prose: true, optional: true}, column{title: "ERROR", prose: true})
	for _, g := range groups {
		if !o.json {
			t.add(strconv.Itoa(g.Count), age(g.Oldest), g.Flow, g.Receiver, string(g.Reason), g.CustomStatus, g.Error)
		} else if err := o.printJSON(g); err != nil {
			return err
		}
	}
	t.flush()
	return err
}

// dryRun lists what a command would change.
func (o *operator) dryRun(sel admin.Selection, verb string) error {
	n, err := o.listEntries(sel)
	if err == nil {
		o.note("Would %s %s. Nothing was changed.", verb, entries(n))
	}
	return err
}
