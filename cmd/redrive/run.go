package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/redrive-nats/redrive/cmd/internal/settings"
	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker"
)

func runCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "run [FILE]",
		Short: "Run a worker",
		Long: `Run a worker on a flow file: FILE, else REDRIVE_FLOWS, else flows.yaml.

Without NATS_URL it starts a NATS server of its own on 127.0.0.1:4222, with its
data in ./data. SIGTERM or Ctrl-C lets running attempts finish; a second one
ends the process at once, which loses nothing.`,
		Example: `  redrive run
  NATS_URL=nats://nats:4222 redrive run orders.yaml
  REDRIVE_SUBJECTS='orders.>' REDRIVE_RECEIVER_URL=https://erp.example.com/orders redrive run`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeFlowFile,
		RunE: func(c *cobra.Command, args []string) error {
			s, cfg, err := configure(settings.Load, args)
			if err != nil {
				return err
			}
			return serve(c.Context(), s, cfg, s.Log.Logger(os.Stderr), func(ctx context.Context, svc *service) error {
				return svc.worker.Run(ctx)
			})
		},
	}
}

// configure reads the settings and the flows, and reports the problems of both.
func configure(load func() (settings.Settings, error), args []string) (settings.Settings, *flows.Config, error) {
	s, settingsErr := load()
	file := ""
	if len(args) > 0 {
		file = args[0]
	}
	cfg, flowsErr := s.LoadFlows(file)
	return s, cfg, errors.Join(settingsErr, worker.CheckSMTP(s.SMTPURL.Reveal(), s.SMTPFrom), flowsErr)
}

var completeFlowFile = cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt)
