package demo

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// hints prints commands that can be pasted into another terminal as they are.
// NATS_URL comes first even for the default address, so that a shell that is
// set up for a real installation sends nothing there.
func (n *narrator) hints(key string) {
	redrive, bucket := program(), n.Settings.Namespace
	fmt.Fprintf(n.Out, "\n%s\n\n", n.paint(bold, "Try next, in another terminal:"))
	fmt.Fprintf(n.Out, "  %s\n", setVariable("NATS_URL", n.Settings.Servers()))
	for _, command := range []string{
		redrive + " list",
		redrive + " show " + printable(key),
		redrive + " retry --reason http_503",
		"nats kv ls " + bucket,
		"nats pub " + subject + ` '{"id":7,"fail":2}'`,
	} {
		fmt.Fprintf(n.Out, "  %s\n", command)
	}
	fmt.Fprint(n.Out, "\nThey list the stored orders, show one with every attempt, redrive those that met\n"+
		"a 503, read the store with the nats CLI, and send an order that fails twice.\n")
	if n.MonitorURL != "" {
		fmt.Fprintf(n.Out, "Or open the monitor: %s\n", n.MonitorURL)
	}
	fmt.Fprintln(n.Out)
}

func setVariable(name, value string) string {
	if runtime.GOOS == "windows" {
		return fmt.Sprintf("$env:%s = '%s'", name, value)
	}
	return fmt.Sprintf("export %s=%s", name, value)
}

// program is how the user started this program, and so can start it again.
func program() string {
	name := os.Args[0]
	if _, err := os.Stat("cmd/redrive"); err == nil && strings.Contains(filepath.ToSlash(name), "/go-build") {
		return "go run ./cmd/redrive"
	}
	if !strings.Contains(name, " ") {
		return name
	}
	if runtime.GOOS == "windows" {
		return "& '" + name + "'"
	}
	return "'" + name + "'"
}
