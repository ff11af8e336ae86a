package settings_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestOneFlowFromVariables(t *testing.T) {
	cfg, err := load(t, "REDRIVE_SUBJECTS=orders.>, invoices.*,", "REDRIVE_RECEIVER_URL=http://erp/orders",
		"REDRIVE_ATTEMPTS=3", "REDRIVE_DELAY=1d").LoadFlows("")
	testbed.Must(t, err)
	flow := cfg.Flows["default"]
	testbed.Equal(t, "subjects", flow.Subjects, []string{"orders.>", "invoices.*"})
	testbed.Equal(t, "receivers", flow.To, []string{"default"})
	testbed.Equal(t, "attempts", flow.Retry.Attempts, 3)
	testbed.Equal(t, "delay", flow.Retry.Delay, 24*time.Hour)
}

func TestWhichFlowFile(t *testing.T) {
	file := func(flow string) string {
		return testbed.WriteFile(t, "flows.yaml", "receivers: {r: {handler: true}}\nflows: {"+flow+": {subjects: a, to: r}}")
	}
	t.Chdir(filepath.Dir(file("here")))
	variable := "REDRIVE_FLOWS=" + file("variable")
	for want, c := range map[string]struct{ env, argument string }{
		"here":     {"REDRIVE_FLOWS=", ""},
		"variable": {variable, ""},
		"argument": {variable, file("argument")},
	} {
		cfg := must(load(t, c.env).LoadFlows(c.argument))
		testbed.Equal(t, "flows", slices.Collect(maps.Keys(cfg.Flows)), []string{want})
	}
}

func TestFlowProblemsNameTheVariable(t *testing.T) {
	t.Chdir(t.TempDir())
	const subjects, url = "REDRIVE_SUBJECTS=orders.>", "REDRIVE_RECEIVER_URL=http://erp"
	for want, pairs := range map[string][]string{
		"there is no flows.yaml": nil,
		"needs both":             {"REDRIVE_ATTEMPTS=3", url},
		"is named too":           {subjects, url, "REDRIVE_FLOWS=other.yaml"},
		"REDRIVE_SUBJECTS: ":     {"REDRIVE_SUBJECTS=a,orders..x", url},
		"REDRIVE_RECEIVER_URL: ": {subjects, "REDRIVE_RECEIVER_URL=ftp://app:hunter2@erp"},
	} {
		_, err := load(t, pairs...).LoadFlows("")
		testbed.Contains(t, "error", fmt.Sprint(err), want)
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Error(err)
		}
	}
}
