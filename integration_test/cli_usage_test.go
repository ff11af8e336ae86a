package integration_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestMistakesInUsageExitWith2(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"rnu":                        "Did you mean this?\n\trun",
		"run a.yaml b.yaml":          "at most 1 arg",
		"run --fast":                 "unknown flag: --fast",
		"demo --for soon":            `"soon"`,
		"demo --for -1s":             "negative",
		"check --message order.json": "subject",
		"completion tcsh":            "tcsh",
		"show":                       "give exactly one id or key",
		"pause orders invoices":      "give exactly one flow",
	} {
		result := runRedrive(t, anyPorts, strings.Fields(line)...)
		testbed.Equal(t, "exit code of "+line, result.Code, 2)
		testbed.Equal(t, "stdout of "+line, result.Stdout, "")
		testbed.Contains(t, "stderr of "+line, result.Stderr, want, "--help' for usage")
	}
}

func TestHelpVersionAndCompletion(t *testing.T) {
	t.Parallel()
	help := runRedrive(t, nil)
	testbed.Equal(t, "exit code", help.Code, 0)
	for _, command := range strings.Fields("run demo check status list show retry edit discard pause resume version completion") {
		testbed.Contains(t, "help", help.Stdout, "\n  "+command+" ")
	}
	testbed.Equal(t, "a hidden command in the help", strings.Contains(help.Stdout, "sample-"), false)

	var version struct{ Version string }
	testbed.Must(t, json.Unmarshal([]byte(runRedrive(t, nil, "version", "--json").Stdout), &version))
	testbed.Contains(t, "version", runRedrive(t, nil, "version").Stdout, "redrive "+version.Version+" (go1.")

	testbed.Contains(t, "completion", runRedrive(t, nil, "completion", "bash").Stdout, "__start_redrive")
}
