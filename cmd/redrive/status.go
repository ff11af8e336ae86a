package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/redrive-nats/redrive/worker/admin"
)

func statusCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "status",
		Short: "Show every flow's messages, and the live replicas",
		Long: `Count the messages of each flow and receiver:

  BACKLOG      not tried yet
  IN PROGRESS  being sent, or waiting for a retry or an acknowledgment
  HELD         behind a blocked order key
  STORED       in the data store; OLDEST is the age of the oldest entry

With --json, each line has a "kind": receiver or replica.`,
		Example: `  redrive status
  redrive status --flow orders --json | jq 'select(.stored > 0)'`,
		Args: cobra.NoArgs,
	}
	var only admin.Selection
	c.Flags().Func("flow", "only the flow `NAME`", func(name string) error { return only.Set("flow", name) })
	_ = c.RegisterFlagCompletionFunc("flow", completeFlows) // It fails only for a flag that does not exist.
	return operate(c, func(o *operator, _ []string) error {
		if err := only.Validate(); err != nil {
			return usageError{err}
		}
		status, err := o.Status(o.ctx, only.Flow)
		switch {
		case err != nil:
			return err
		case o.json:
			return o.printStatusJSON(status)
		}
		o.printReceivers(status.Receivers)
		o.printBlocked(status.Receivers)
		o.printReplicas(status.Replicas)
		return nil
	})
}

func (o *operator) printStatusJSON(status *admin.Status) error {
	type kind struct {
		Kind string `json:"kind"`
	}
	for _, row := range status.Receivers {
		if err := o.printJSON(struct {
			kind
			*admin.ReceiverStatus
		}{kind{"receiver"}, row}); err != nil {
			return err
		}
	}
	for _, replica := range status.Replicas {
		if err := o.printJSON(struct {
			kind
			admin.Replica
		}{kind{"replica"}, replica}); err != nil {
			return err
		}
	}
	return nil
}

func (o *operator) printReceivers(rows []*admin.ReceiverStatus) {
	t := o.table(column{title: "FLOW", prose: true}, column{title: "RECEIVER", prose: true}, column{title: "BACKLOG", number: true},
		column{title: "IN PROGRESS", number: true}, column{title: "HELD", number: true}, column{title: "STORED", number: true},
		column{title: "OLDEST", number: true}, column{title: "STATE"})
	var remarks []string
	for _, r := range rows {
		t.add(r.Flow, r.Receiver, strconv.Itoa(r.Backlog), strconv.Itoa(r.InProgress), strconv.Itoa(r.Held),
			strconv.Itoa(r.Stored), age(r.Oldest), receiverState(r))
		remarks = append(remarks, remarksOn(r)...)
	}
	if t.flush(); len(remarks) > 0 {
		fmt.Fprintf(o.out, "\n%s\n", strings.Join(remarks, "\n"))
	}
}

// phrases collects the texts whose condition holds.
type phrases []string

func (p *phrases) addIf(holds bool, text string) {
	if holds {
		*p = append(*p, text)
	}
}

func receiverState(r *admin.ReceiverStatus) string {
	if r.Flow == admin.Other {
		return "-"
	}
	var p phrases
	p.addIf(r.Removed, "removed")
	p.addIf(r.Paused, "paused")
	p.addIf(r.Outage, "outage")
	p.addIf(r.AtCeiling, "at ceiling")
	p.addIf(r.Replicas == 0 && !r.Removed, "no replica")
	p.addIf(r.BlockedKeys > 0, "blocked")
	return cmp.Or(strings.Join(p, ", "), "ok")
}

func remarksOn(r *admin.ReceiverStatus) []string {
	if r.Flow == admin.Other {
		return []string{admin.Other + ": values of no known flow and receiver; see redrive list --group"}
	}
	var p phrases
	left := r.Backlog + r.InProgress + r.Held + r.Stored + r.Notifications
	p.addIf(r.Replicas == 0 && left > 0, plural(left, "message", "messages")+" left behind, which no live replica can send")
	p.addIf(r.Paused, "paused for "+age(r.PausedSince))
	p.addIf(r.Outage, "in an outage for "+age(r.OutageSince))
	p.addIf(r.AtCeiling, "the ceiling of waiting messages is reached, so no new one starts")
	p.addIf(r.Waiting > 0, strconv.Itoa(r.Waiting)+" awaiting acknowledgment")
	p.addIf(r.Redrives > 0, plural(r.Redrives, "redrive", "redrives")+" queued")
	p.addIf(r.Notifications > 0, plural(r.Notifications, "notification", "notifications")+" queued")
	for i := range p {
		p[i] = printable(r.Flow+"."+r.Receiver) + ": " + p[i]
	}
	return p
}

func (o *operator) printBlocked(rows []*admin.ReceiverStatus) {
	t := o.table(column{title: "BLOCKED KEY", prose: true}, column{title: "HELD", number: true},
		column{title: "FOR", number: true}, column{title: "BY ENTRY"})
	hidden := 0
	for _, r := range rows {
		shown := r.Blocked[:min(len(r.Blocked), maxNotes)]
		hidden += max(r.BlockedKeys-len(shown), 0)
		for _, b := range shown {
			if len(t.first) == 0 && t.widths == nil {
				fmt.Fprintln(o.out)
			}
			t.add(b.OrderKey, strconv.Itoa(b.Held), age(b.Since), b.Entry)
		}
	}
	if t.flush(); hidden > 0 {
		fmt.Fprintf(o.out, "and %d more\n", hidden)
	}
}

func (o *operator) printReplicas(replicas []admin.Replica) {
	fmt.Fprintln(o.out)
	if len(replicas) == 0 {
		fmt.Fprintln(o.out, "No replica is running.")
	}
	t := o.table(column{title: "REPLICA"}, column{title: "HOST", prose: true}, column{title: "VERSION", prose: true, optional: true},
		column{title: "UP", number: true}, column{title: "STATE", prose: true})
	for _, r := range replicas {
		t.add(r.ID, r.Host, r.Version, age(r.Started), cmp.Or(r.Trouble, "ready"))
	}
	t.flush()
}
