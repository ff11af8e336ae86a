package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/redrive-nats/redrive/cmd/internal/settings"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker"
	"github.com/redrive-nats/redrive/worker/admin"
)

// operatorCommands are those that need only the NATS settings.
func operatorCommands() []*cobra.Command {
	return []*cobra.Command{
		statusCommand(), listCommand(), showCommand(), retryCommand(), editCommand(), discardCommand(),
		pauseCommand(), resumeCommand(),
	}
}

// operator is one run of such a command. Results go to out, the rest to notes.
type operator struct {
	*admin.Admin
	ctx   context.Context
	out   *bufio.Writer
	notes io.Writer
	json  bool
	// width is that of the terminal on stdout, and zero without one.
	width    int
	progress progress
}

// oneArgument requires exactly one argument, and says what it stands for.
func oneArgument(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("give exactly one %s", what)
		}
		return nil
	}
}

// operate gives a command its --json flag, and a RunE that connects and calls run.
func operate(c *cobra.Command, run func(o *operator, args []string) error) *cobra.Command {
	asJSON := c.Flags().Bool("json", false, "print one JSON object per line")
	c.Flags().SortFlags = false
	c.RunE = func(c *cobra.Command, args []string) error {
		a, nc, err := connectAdmin()
		if err != nil {
			return err
		}
		defer nc.Close()
		o := &operator{
			Admin: a, ctx: c.Context(), json: *asJSON, out: bufio.NewWriterSize(c.OutOrStdout(), 64<<10),
			notes: c.ErrOrStderr(), width: terminalWidth(c.OutOrStdout()), progress: newProgress(c.ErrOrStderr()),
		}
		err = run(o, args)
		o.progress.clear()
		return o.explain(errors.Join(err, o.out.Flush()))
	}
	return c
}

func connectAdmin() (*admin.Admin, *nats.Conn, error) {
	s, err := settings.LoadNATS()
	if err != nil {
		return nil, nil, err
	}
	nc, err := s.Connect(append(worker.ConnectOptions(), nats.ReconnectBufSize(nats.DefaultReconnectBufSize))...)
	if err != nil {
		return nil, nil, err
	}
	a, err := admin.New(nc, admin.Options{Namespace: s.Namespace, Domain: s.Domain})
	if err != nil {
		nc.Close()
	}
	return a, nc, err
}

func (o *operator) explain(err error) error {
	if err == nil {
		return nil
	}
	text := printable(strings.ReplaceAll(err.Error(), "\n", "; "))
	_, badInput := errors.AsType[admin.InputError](err)
	_, badUsage := errors.AsType[usageError](err)
	switch {
	case badInput, badUsage:
		return usageErrorf("%s", text)
	case o.ctx.Err() != nil:
		text = "interrupted"
	case errors.Is(err, admin.ErrNotInstalled):
		text += "; start `redrive run`, or check NATS_URL and REDRIVE_NAMESPACE"
	}
	return errors.New(text)
}

// printJSON writes one line. What a terminal would act on is escaped.
func (o *operator) printJSON(value any) error {
	line, err := marshal(value)
	if err != nil {
		return err
	}
	_, _ = o.out.Write(line) // The writer keeps its first error.
	return o.out.WriteByte('\n')
}

func marshal(value any) ([]byte, error) {
	if e, ok := value.(admin.Entry); ok {
		return e.MarshalJSON()
	}
	line, err := json.Marshal(value)
	return printableJSON(line), err
}

// note tells the person something that is not a result.
func (o *operator) note(format string, args ...any) {
	o.flush()
	fmt.Fprintln(o.notes, printable(fmt.Sprintf(format, args...)))
}

func (o *operator) flush() {
	o.progress.clear()
	_ = o.out.Flush() // The writer keeps its first error.
}

// noteUnreadable returns a Query.Unreadable that names the first few.
func (o *operator) noteUnreadable() func(*store.UnreadableError) {
	seen := 0
	return func(u *store.UnreadableError) {
		if seen++; seen <= maxNotes {
			o.note("%v", u)
		} else if seen == maxNotes+1 {
			o.note("More entries are unreadable.")
		}
	}
}

// maxNotes bounds the lines about single entries that a person gets.
const maxNotes = 20

// completeFlows completes the name of a flow.
func completeFlows(c *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if a, nc, err := connectAdmin(); err == nil {
		defer nc.Close()
		known, _ := a.Flows(c.Context())
		for _, f := range known {
			names = append(names, f.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
