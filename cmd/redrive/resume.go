package main

import "github.com/spf13/cobra"

func resumeCommand() *cobra.Command {
	return operate(&cobra.Command{
		Use:               "resume FLOW",
		Short:             "End the pause of a flow",
		Example:           "  redrive resume orders",
		Args:              oneArgument("flow"),
		ValidArgsFunction: completeFlows,
	}, func(o *operator, args []string) error {
		changed, err := o.Resume(o.ctx, args[0])
		if err != nil {
			return err
		}
		return o.printSwitch(flowSwitch{args[0], false, changed})
	})
}
