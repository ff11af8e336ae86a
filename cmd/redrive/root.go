package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/redrive-nats/redrive/flows"
)

// The exit codes.
const (
	exitOK     = 0
	exitFailed = 1
	exitUsage  = 2
)

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false // the help lists them in the order of use
	root := &cobra.Command{
		Use:   "redrive",
		Short: "Reliable delivery for NATS JetStream",
		Long: `Redrive delivers the messages of NATS subjects to receivers, retries what fails,
and keeps what still fails in a data store, from which it can be redriven.

Settings come from the environment: NATS_URL, NATS_CREDS, REDRIVE_NAMESPACE and others.
New here? Try: redrive demo`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("redrive {{.Version}}\n")
	addGroup(root, "Deliver:", runCommand(), demoCommand(), checkCommand())
	addGroup(root, "Operate:", operatorCommands()...)
	root.AddCommand(versionCommand(), healthcheckCommand(), sampleReceiverCommand(), sampleCertificateCommand())
	addCompletion(root)
	return root
}

// addCompletion makes an unknown shell a mistake. Cobra would print its help,
// which the user's start-up file would then run.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE = func(*cobra.Command, []string) error {
			return usageErrorf("name a shell: bash, fish, powershell or zsh")
		}
	}
}

// addGroup lists commands under one heading of the help.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, c := range commands {
		c.GroupID = title
		root.AddCommand(c)
	}
}

// usageError is a mistake on the command line that only RunE can find.
type usageError struct{ error }

// usageErrorf returns an error that makes the command exit with exitUsage.
func usageErrorf(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// execute runs the command line and returns the exit code. An error from a
// command's RunE is a failure, unless it is a usageError. Any earlier one comes
// from parsing flags and arguments, and is a mistake in usage.
func execute(ctx context.Context, root *cobra.Command) int {
	started := false
	onRun(root, func() { started = true })
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	root.PrintErrln(describe(err))
	if _, usage := errors.AsType[usageError](err); started && !usage {
		return exitFailed
	}
	root.PrintErrf("Run '%s --help' for usage.\n", command.CommandPath())
	return exitUsage
}

func onRun(c *cobra.Command, mark func()) {
	if run := c.RunE; run != nil {
		c.RunE = func(c *cobra.Command, args []string) error {
			mark()
			return run(c, args)
		}
	}
	for _, child := range c.Commands() {
		onRun(child, mark)
	}
}

// describe leaves a list of problems as it is, so that every `file:line:`
// starts its line, where editors look for it.
func describe(err error) string {
	text := strings.TrimSpace(err.Error())
	if _, problems := errors.AsType[flows.Problems](err); problems || strings.Contains(text, "\n") {
		return text
	}
	return "redrive: " + text
}
