package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/redrive-nats/redrive/cmd/internal/demo"
	"github.com/redrive-nats/redrive/cmd/internal/settings"
)

func demoCommand() *cobra.Command {
	var duration time.Duration
	c := &cobra.Command{
		Use:   "demo",
		Short: "See orders delivered, retried and escalated",
		Long: `Run the real worker with a NATS server in a temporary folder, an unreliable
sample receiver and sample orders. It never uses NATS_URL, and leaves nothing behind.`,
		Example: "  redrive demo\n  redrive demo --for 20s",
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			if duration < 0 {
				return usageErrorf("--for %s is negative; give a time such as 20s", duration)
			}
			return runDemo(c, duration)
		},
	}
	c.Flags().DurationVar(&duration, "for", 0, "end after this time, such as 20s (default: at Ctrl-C)")
	return c
}

func runDemo(c *cobra.Command, duration time.Duration) error {
	user, err := settings.LoadOffline()
	if err != nil {
		return err
	}
	stage, err := demo.NewStage(user)
	if err != nil {
		return err
	}
	defer stage.Close()
	log := zerolog.Nop() // the show tells of each failure itself
	if user.Log.Level <= zerolog.DebugLevel {
		log = user.Log.Logger(os.Stderr)
	}
	return serve(c.Context(), stage.Settings, stage.Flows, log, func(ctx context.Context, svc *service) error {
		show := demo.Show{Out: c.OutOrStdout(), NC: svc.nc, Ready: svc.worker.Ready, Settings: svc.settings, For: duration}
		if svc.web != nil {
			show.MonitorURL = svc.web.URL()
		}
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		stopped := make(chan error)
		go func() {
			err := svc.worker.Run(ctx)
			stop()
			stopped <- err
		}()
		err := show.Run(ctx)
		stop()
		return errors.Join(err, <-stopped)
	})
}
