package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/redrive-nats/redrive/cmd/internal/settings"
	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker"
)

// printResources ends with the permissions, in the syntax of a NATS server's
// configuration file.
func printResources(out io.Writer, s settings.Settings, cfg *flows.Config) error {
	needs, err := worker.Resources(cfg, s.InboxPrefix, workerOptions(s)...)
	if err != nil {
		return err
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "Streams, with their subjects:")
	for _, stream := range needs.Streams {
		note := ""
		if stream.Existing {
			note = " (yours; it must exist)"
		}
		fmt.Fprintf(w, "  %s\t%s%s\n", stream.Name, strings.Join(stream.Subjects, " "), note)
	}
	fmt.Fprintln(w, "\nConsumers, by stream (* stands for the stream's creation time):")
	for _, consumer := range needs.Consumers {
		fmt.Fprintf(w, "  %s\t%s\n", consumer.Stream, consumer.Name)
	}
	fmt.Fprintf(w, "\nBuckets:\n  %s\n", strings.Join(needs.Buckets, "\n  "))
	fmt.Fprintln(w, "\nFor the worker's NATS user:\n\npermissions: {")
	printAllowed(w, "publish", needs.Publish)
	printAllowed(w, "subscribe", needs.Subscribe)
	fmt.Fprintln(w, "}")
	return w.Flush()
}

func printAllowed(w io.Writer, verb string, subjects []string) {
	fmt.Fprintf(w, "  %s: [\n", verb)
	for _, subject := range subjects {
		fmt.Fprintf(w, "    %q\n", subject)
	}
	fmt.Fprintln(w, "  ]")
}
