package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/admin"
)

func showCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "show ID",
		Short: "Show one message with every attempt",
		Long: `Show a message that is in the data store or has had an event, once for each
receiver. An ID is an id or a key (<flow>.<receiver>.<id>). Only a stored
message has its payload. One that was delivered at the first attempt leaves no
trace, unless its flow has "events: all".`,
		Example: `  redrive show "$ID"
  redrive show "$ID" --json | jq '.history[].error'
  redrive show "$ID" --payload > order.json`,
		Args:              oneArgument("id or key"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	payload := c.Flags().Bool("payload", false, "write the exact bytes that a redrive would send, and nothing else")
	original := c.Flags().Bool("original", false, "as --payload, but as published, before any edit")
	operate(c, func(o *operator, args []string) error {
		found, err := o.Show(o.ctx, args[0])
		switch {
		case err != nil:
			return err
		case *payload || *original:
			return o.writePayload(found, *original)
		}
		for i, m := range found {
			if !o.json {
				o.printMessage(m, i > 0)
			} else if err := o.printJSON(m); err != nil {
				return err
			}
		}
		return nil
	})
	c.MarkFlagsMutuallyExclusive("json", "payload")
	c.MarkFlagsMutuallyExclusive("json", "original")
	return c
}

func (o *operator) writePayload(found []*admin.Message, original bool) error {
	var chosen *admin.Entry
	body := (*store.Entry).Body
	if original {
		body = func(e *store.Entry) []byte { return e.Payload }
	}
	for _, m := range found {
		if m.Entry == nil {
			continue
		}
		if chosen != nil && string(body(chosen.Entry)) != string(body(m.Entry.Entry)) {
			return usageErrorf("the payloads of %s and %s differ; give one of these keys", chosen.Key, m.Key)
		}
		chosen = m.Entry
	}
	if chosen == nil {
		return errors.New(found[0].ID + " is not in the data store, and events hold no payload")
	}
	_, err := o.out.Write(body(chosen.Entry))
	return err
}

func (o *operator) printMessage(m *admin.Message, another bool) {
	if another {
		fmt.Fprintln(o.out)
	}
	o.field("Key", m.String())
	o.field("Status", string(m.Stage))
	o.field("Ack due", moment(m.Deadline))
	o.field("Ack detail", m.Detail)
	if m.Entry != nil {
		o.printEntry(m.Entry)
	} else {
		last := m.Events[len(m.Events)-1]
		o.field("Subject", last.Subject)
		o.field("Conversation", last.ConversationID)
		o.field("Next attempt", moment(last.RetryAt))
	}
	for _, a := range m.Attempts {
		o.printAttempt(a)
	}
	if len(m.Events) > 0 {
		fmt.Fprintln(o.out, "\nEvents")
	}
	for _, e := range m.Events {
		o.indented(fmt.Sprintf("%s  %-9s  attempt %d  %s", moment(e.At), e.Type, e.Attempts, e.Detail), 1)
	}
}

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2006-01-02T15:04:05.000Z07:00")
}
