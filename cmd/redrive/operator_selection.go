package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/redrive-nats/redrive/worker/admin"
)

// selection is the IDs and flags with which list, retry and discard pick entries.
type selection struct {
	admin.Selection
	// narrowed says that an ID or a flag was given.
	narrowed    bool
	all, dryRun bool
}

const selectionHelp = `An ID is an id or a key (<flow>.<receiver>.<id>). An entry must match every flag.
A TIME is a time ago (2h, 3d), a local date (2027-01-02) or RFC 3339.`

func addSelection(c *cobra.Command) *selection {
	s := &selection{}
	for _, flag := range [][2]string{
		{"flow", "entries of the flow `NAME`"},
		{"receiver", "entries for the receiver `NAME`"},
		{"reason", "entries with a `REASON` such as timeout, http_503 or http_5xx; may be a list"},
		{"custom-status", "entries with the custom status `TEXT`"},
		{"conversation", "entries with the conversation `ID`"},
		{"order-key", "entries with the order `KEY`"},
		{"since", "entries stored at or after `TIME`"},
		{"until", "entries stored before `TIME`"},
		{"error", "entries with `TEXT` in the last error or response"},
		{"contains", "entries with `TEXT` in the payload"},
		{"limit", "only the `N` oldest"},
	} {
		c.Flags().Func(flag[0], flag[1], func(value string) error {
			s.narrowed = true
			return s.Set(flag[0], value)
		})
	}
	// Registering fails only for a flag that does not exist.
	_ = c.RegisterFlagCompletionFunc("flow", completeFlows)
	_ = c.RegisterFlagCompletionFunc("reason", cobra.FixedCompletions(admin.Reasons(), cobra.ShellCompDirectiveNoFileComp))
	c.ValidArgsFunction = cobra.NoFileCompletions
	c.Args = func(_ *cobra.Command, ids []string) error { return s.takeIDs(ids) }
	return s
}

// addChangeSelection is for a command that changes entries, and so must be told which.
func addChangeSelection(c *cobra.Command) *selection {
	s := addSelection(c)
	c.Flags().BoolVar(&s.all, "all", false, "every entry; needed if nothing else selects")
	c.Flags().BoolVar(&s.dryRun, "dry-run", false, "list the selected entries and change nothing")
	c.Args = func(_ *cobra.Command, ids []string) error {
		if err := s.takeIDs(ids); err != nil || s.narrowed || s.all {
			return err
		}
		return errors.New("select entries by IDs or by flags such as --flow, or take every entry with --all")
	}
	return s
}

func (s *selection) takeIDs(ids []string) error {
	s.IDs, s.narrowed = ids, s.narrowed || len(ids) > 0
	return s.Validate()
}

// wantsUnreadable says whether an unreadable value, which no flag can match, is
// among what was asked for.
func (s *selection) wantsUnreadable() bool { return len(s.IDs) > 0 || !s.narrowed }
