package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/redrive-nats/redrive/cmd/internal/settings"
	"github.com/redrive-nats/redrive/flows"
)

func checkCommand() *cobra.Command {
	var (
		sample    sampleMessage
		resources bool
	)
	c := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Validate a flow file and print its retry timetables",
		Long: `Validate the settings and a flow file (FILE, else REDRIVE_FLOWS, else flows.yaml),
and print each flow's retry timetable. It connects nowhere and prints no secret.`,
		Example: `  redrive check orders.yaml
  redrive check --message order.json --subject orders.created -H ReceiverAddress:erp
  redrive check --resources`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeFlowFile,
		// A mistake in the flags is reported before one in the files.
		PreRunE: func(c *cobra.Command, _ []string) error { return sample.validate(c) },
		RunE: func(c *cobra.Command, args []string) error {
			s, cfg, err := configure(settings.LoadOffline, args)
			switch {
			case err != nil:
				return err
			case resources:
				return printResources(c.OutOrStdout(), s, cfg)
			case sample.file != "":
				return sample.preview(c, s, cfg)
			default:
				return printTimetables(c.OutOrStdout(), cfg)
			}
		},
	}
	sample.addFlags(c)
	c.Flags().BoolVar(&resources, "resources", false, "list the streams, consumers, buckets and NATS permissions needed")
	c.MarkFlagsMutuallyExclusive("message", "resources")
	return c
}

func printTimetables(out io.Writer, cfg *flows.Config) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, name := range slices.Sorted(maps.Keys(cfg.Flows)) {
		flow := cfg.Flows[name]
		fmt.Fprintf(w, "Flow %s takes %s\n", name, strings.Join(flow.Subjects, ", "))
		for _, receiver := range flow.To {
			fmt.Fprintf(w, "  to %s: %s\n", receiver, cfg.Receivers[receiver].Target())
		}
		printTimetable(w, flow.Retry.Timetable())
		if jitter := *flow.Retry.Jitter; jitter > 0 && flow.Retry.Attempts > 1 {
			fmt.Fprintf(w, "  Jitter adds up to %.3g%% to each wait.\n", 100*jitter)
		}
		fmt.Fprintf(w, "  If the last attempt fails, the message is escalated to the bucket %s.\n", flow.Store.Bucket)
		fmt.Fprintf(w, "  %s\n\n", redriveRule(flow.Redrive))
	}
	fmt.Fprintln(w, "No problems found.")
	return w.Flush()
}

func printTimetable(w io.Writer, steps []flows.Step) {
	fmt.Fprint(w, "\n  ATTEMPT\tWAIT\tSINCE THE FIRST\n  1\t-\t-\n")
	for i, step := range steps[1:] {
		if step.Attempt != steps[i].Attempt+1 {
			fmt.Fprint(w, "  ...\t...\t...\n")
		}
		fmt.Fprintf(w, "  %d\t%s\t%s\n", step.Attempt, flows.FormatDuration(step.Delay), flows.FormatDuration(step.Elapsed))
	}
	fmt.Fprintln(w)
}

func redriveRule(timer *flows.Redrive) string {
	switch {
	case timer == nil:
		return "It stays there until a person redrives or discards it."
	case timer.Cron != "":
		return fmt.Sprintf("A timer redrives up to %d entries on the schedule %q.", timer.Batch, timer.Cron)
	default:
		return fmt.Sprintf("A timer redrives up to %d entries every %s.", timer.Batch, flows.FormatDuration(timer.Every))
	}
}
