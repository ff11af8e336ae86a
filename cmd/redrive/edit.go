package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/redrive-nats/redrive/worker/admin"
)

func editCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "edit ID --payload FILE",
		Short: "Replace an entry's payload for its next redrive",
		Long: `Replace the payload that redrives of an entry send. The original stays in the
entry, and the headers stay as they are. An HTTP receiver gets a new
Idempotency-Key, so that it does not take the edit for a repeat.`,
		Example: `  redrive show "$ID" --payload > order.json
  $EDITOR order.json
  redrive edit "$ID" --payload order.json && redrive retry "$ID"`,
		Args:              oneArgument("id or key"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	file := c.Flags().String("payload", "", "the `FILE` with the new payload, or - for stdin")
	_ = c.MarkFlagRequired("payload") // It fails only for a flag that does not exist.
	allowEmpty := c.Flags().Bool("allow-empty", false, "accept an empty payload")
	return operate(c, func(o *operator, args []string) error {
		payload, err := readPayload(*file, c.InOrStdin())
		if err != nil {
			return fmt.Errorf("--payload: %w", err)
		}
		// A pipeline that failed gives an empty payload too.
		if len(payload) == 0 && !*allowEmpty {
			return usageErrorf("--payload %s is empty; add --allow-empty if that is meant", *file)
		}
		return o.edit(args[0], payload)
	})
}

// readPayload reads a file, or stdin for "-", up to one byte past admin.MaxPayload.
func readPayload(file string, stdin io.Reader) ([]byte, error) {
	if file != "-" {
		f, err := os.Open(file)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		stdin = f
	}
	return io.ReadAll(io.LimitReader(stdin, admin.MaxPayload+1))
}

func (o *operator) edit(id string, payload []byte) error {
	e, err := o.Edit(o.ctx, id, payload)
	if err != nil {
		return err
	}
	if o.json {
		return o.printJSON(e)
	}
	fmt.Fprintf(o.out, "%s now has a payload of %s\n", e.Key, plural(len(payload), "byte", "bytes"))
	o.note("Send it with: redrive retry %s", e.Key)
	return nil
}
