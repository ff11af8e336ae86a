package main

import (
	"io"
	"strings"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestCheckRefusesMalformedMailSettingsButNeedsNone(t *testing.T) {
	check := func(url, from string) error {
		t.Setenv("REDRIVE_SMTP_URL", url)
		t.Setenv("REDRIVE_SMTP_FROM", from)
		c := checkCommand()
		c.SetArgs([]string{"../../flows/examples/notify-and-retry.yaml"})
		c.SetOut(io.Discard)
		c.SetErr(io.Discard)
		return c.Execute()
	}
	testbed.Must(t, check("", ""))
	testbed.Must(t, check("smtps://mail.example.com", ""))
	testbed.Must(t, check("", "Redrive <redrive@example.com>"))

	err := check("smtp://user:hunter2@mail.example.com:99999", "redrive")
	if err == nil {
		t.Fatal("malformed settings pass")
	}
	testbed.Contains(t, "problems", err.Error(), "REDRIVE_SMTP_URL must look like", `REDRIVE_SMTP_FROM is "redrive"`)
	testbed.Equal(t, "the password shows", strings.Contains(err.Error(), "hunter2"), false)
}
