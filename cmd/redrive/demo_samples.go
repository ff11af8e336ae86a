package main

import (
	"context"
	"errors"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/redrive-nats/redrive/cmd/internal/demo"
	"github.com/redrive-nats/redrive/cmd/internal/settings"
	"github.com/redrive-nats/redrive/cmd/internal/web"
)

// sampleReceiverCommand gives docker-compose.yml a receiver without a second image.
func sampleReceiverCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "sample-receiver HOST:PORT",
		Short:  "Serve the demo's unreliable receiver",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			s, err := settings.LoadOffline()
			if err != nil {
				return err
			}
			log := s.Log.Logger(os.Stderr)
			server := web.NewHTTPServer(demo.Receiver(log), log)
			server.Addr = args[0]
			context.AfterFunc(c.Context(), func() { _ = server.Close() })
			if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		},
	}
}

// sampleCertificateCommand lets docker-compose.yml's Mailpit offer STARTTLS,
// without which a worker sends mail only on loopback.
func sampleCertificateCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "sample-certificate FOLDER HOST",
		Short:  "Write a self-signed certificate for a sample server",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE:   func(_ *cobra.Command, args []string) error { return demo.WriteCertificate(args[0], args[1]) },
	}
}
