package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/redrive-nats/redrive/cmd/internal/settings"
)

// healthcheckCommand is the image's HEALTHCHECK: the image has no shell or curl.
func healthcheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "healthcheck",
		Short:  "Exit 0 if the worker at REDRIVE_HTTP_ADDR is ready",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			s, err := settings.LoadOffline()
			if err != nil {
				return err
			}
			if s.HTTP.Addr == settings.Off {
				return errors.New("REDRIVE_HTTP_ADDR is off, so there is no /readyz to ask")
			}
			return probe(c.Context(), "http://"+settings.Dialable(s.HTTP.Addr)+"/readyz")
		},
	}
}

func probe(ctx context.Context, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	// An empty transport ignores the proxy variables, which are for receivers.
	client := http.Client{Transport: &http.Transport{}, Timeout: 4 * time.Second}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(resp.Body, 1024))
		return fmt.Errorf("not ready: %s", reason)
	}
	return nil
}
