package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/admin"
)

func discardCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "discard [ID...]",
		Short: "Remove entries without sending them",
		Long: `Remove entries for good, and release the order keys that they block. It says how
many and asks first. Without a terminal it needs --yes.

An unreadable entry is removed only if an ID names it.

` + selectionHelp,
		Example: `  redrive discard --flow orders --reason http_404 --dry-run
  redrive discard --until 30d
  redrive list --flow test --json > backup.jsonl && redrive discard --flow test --yes`,
	}
	s := addChangeSelection(c)
	yes := c.Flags().BoolP("yes", "y", false, "do not ask")
	c.PreRunE = func(*cobra.Command, []string) error {
		if !*yes && !s.dryRun && !term.IsTerminal(int(os.Stdin.Fd())) {
			return errors.New("there is no terminal to ask on; add --yes to discard, or --dry-run to see what would go")
		}
		return nil
	}
	return operate(c, func(o *operator, _ []string) error {
		if s.dryRun {
			return o.dryRun(s.Selection, "discard")
		}
		return o.discard(s, *yes)
	})
}

func (o *operator) discard(s *selection, yes bool) error {
	total := 0
	if !yes || o.progress.terminal != nil {
		sel := s.Selection
		if len(s.IDs) > 0 {
			sel.Unreadable = func(*store.UnreadableError) { total++ }
		}
		counted, err := o.count(sel)
		if err != nil {
			return err
		}
		total, s.AsOf = total+counted.Entries, counted.AsOf
	}
	if !yes && total == 0 {
		o.note(noEntries)
		return nil
	}
	if !yes && !o.confirm(fmt.Sprintf("Discard %s for good?", entries(total))) {
		return errors.New("nothing was discarded")
	}
	r := o.results("Discarding", total)
	totals, err := o.Discard(o.ctx, s.Selection, r.add)
	r.summarize(totals, err)
	if kept := totals[admin.Unreadable]; err == nil && kept > 0 && s.wantsUnreadable() {
		return fmt.Errorf("%s could not be read; to remove one, give its key to `redrive discard` or `nats kv del`", entries(kept))
	}
	return err
}

func (o *operator) confirm(question string) bool {
	fmt.Fprintf(o.notes, "%s [y/N] ", question)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // The end of input is a no.
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		return word == "y" || word == "yes"
	case <-o.ctx.Done():
		fmt.Fprintln(o.notes)
		return false
	}
}
