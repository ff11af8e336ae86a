package main

import (
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/redrive-nats/redrive/cmd/internal/settings"
	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker"
	"github.com/redrive-nats/redrive/worker/admin"
)

// sampleMessage is the message of `check --message`.
type sampleMessage struct {
	file, subject string
	headerFlags   []string
	header        nats.Header
}

func (m *sampleMessage) addFlags(c *cobra.Command) {
	c.Flags().StringVar(&m.file, "message", "", "show what would be sent for the payload in `FILE` (- for stdin)")
	c.Flags().StringVar(&m.subject, "subject", "", "the `SUBJECT` of that message")
	c.Flags().StringArrayVarP(&m.headerFlags, "header", "H", nil, "a header of that message, as `NAME:VALUE`; repeatable")
}

func (m *sampleMessage) validate(c *cobra.Command) error {
	if !slices.ContainsFunc([]string{"message", "subject", "header"}, c.Flags().Changed) {
		return nil
	}
	if m.file == "" || m.subject == "" {
		return errors.New("a sample message needs both --message FILE and --subject SUBJECT")
	}
	notAToken := func(token string) bool {
		return token == "" || token == "*" || token == ">" || strings.ContainsFunc(token, unicode.IsSpace)
	}
	if slices.ContainsFunc(strings.Split(m.subject, "."), notAToken) {
		return fmt.Errorf("--subject %q is not one that a message can have, such as orders.created", m.subject)
	}
	m.header = nats.Header{}
	for _, flag := range m.headerFlags {
		name, value, found := strings.Cut(flag, ":")
		if name = strings.TrimSpace(name); !found || name == "" {
			return fmt.Errorf("--header %q is not NAME:VALUE", flag)
		}
		m.header.Add(name, strings.TrimSpace(value))
	}
	return nil
}

// preview prints every delivery, and fails if one of them would be escalated.
func (m *sampleMessage) preview(c *cobra.Command, s settings.Settings, cfg *flows.Config) error {
	data, err := readPayload(m.file, c.InOrStdin())
	if err != nil {
		return fmt.Errorf("--message: %w", err)
	}
	if len(data) > admin.MaxPayload {
		return fmt.Errorf("--message: it is larger than %d MiB, which no NATS server accepts", admin.MaxPayload>>20)
	}
	deliveries, err := worker.Preview(cfg, m.subject, m.header, data, workerOptions(s)...)
	if err != nil {
		return err
	}
	for _, d := range deliveries {
		for line := range strings.Lines(describeDelivery(d) + "\n") {
			fmt.Fprintln(c.OutOrStdout(), printable(strings.TrimRight(line, "\r\n")))
		}
		if d.Err != nil {
			err = errors.New("the message would be escalated")
		}
	}
	return err
}

func describeDelivery(d worker.Delivery) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Flow %s", d.Flow)
	if d.Receiver != store.NoReceiver {
		fmt.Fprintf(&b, " to %s", d.Receiver)
	}
	switch {
	case d.Err != nil:
		fmt.Fprintf(&b, ": escalated: %v\n", d.Err)
	case d.Receiver == store.NoReceiver:
		b.WriteString(": completed unsent, because pick gives no receiver\n")
	default:
		fmt.Fprintf(&b, ": %s\n", d.Target)
		for _, name := range slices.Sorted(maps.Keys(d.Header)) {
			for _, value := range d.Header[name] {
				fmt.Fprintf(&b, "%s: %s\n", name, value)
			}
		}
		fmt.Fprintf(&b, "\n%s\n", describeBody(d.Body))
	}
	return b.String()
}

func describeBody(body []byte) string {
	if utf8.Valid(body) {
		return strings.TrimRight(string(body), "\r\n")
	}
	return fmt.Sprintf("%s(%d bytes, not UTF-8)", hex.Dump(body[:min(len(body), shownBinary)]), len(body))
}
