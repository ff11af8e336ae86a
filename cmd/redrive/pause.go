package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func pauseCommand() *cobra.Command {
	return operate(&cobra.Command{
		Use:   "pause FLOW",
		Short: "Stop all sending of a flow",
		Long: `Stop a flow's deliveries, retries and redrives on every replica, until it is
resumed. The pause survives restarts. Attempts under way finish, publishers are
not affected, and no message spends an attempt while it waits.`,
		Example:           "  redrive pause orders",
		Args:              oneArgument("flow"),
		ValidArgsFunction: completeFlows,
	}, func(o *operator, args []string) error {
		changed, err := o.Pause(o.ctx, args[0])
		if err != nil {
			return err
		}
		return o.printSwitch(flowSwitch{args[0], true, changed})
	})
}

type flowSwitch struct {
	Flow    string `json:"flow"`
	Paused  bool   `json:"paused"`
	Changed bool   `json:"changed"`
}

func (o *operator) printSwitch(s flowSwitch) error {
	words := "was not paused"
	switch {
	case o.json:
		return o.printJSON(s)
	case s.Paused && s.Changed:
		words = "is paused"
	case s.Paused:
		words = "was already paused"
	case s.Changed:
		words = "is resumed"
	}
	_, err := fmt.Fprintln(o.out, s.Flow, words)
	return err
}
