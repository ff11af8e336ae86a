package integration_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

const checkedFlows = `
receivers:
  erp:
    http: {url: "%s/orders/{{ .body.id }}?key=hunter2", headers: {X-Key: "${KEY}"}}
    map: '{order: .body.id}'
  archive: {nats: {publish: archive.orders}}
flows:
  orders:
    subjects: orders.>
    to: [erp, archive]
    pick: 'header("To") | if . == "nobody" then [] else . end'
    retry: {attempts: 100, delay: 1s, max_delay: 1m}
    redrive: {every: 5m}
`

func TestCheck(t *testing.T) {
	t.Parallel()
	// It stands for NATS and for the receiver, neither of which may be called.
	untouched := testbed.NewProxy(t, testbed.FreeAddr(t))
	file := testbed.WriteFile(t, "flows.yaml", fmt.Sprintf(checkedFlows, "http://"+untouched.Addr))
	check := func(code int, args ...string) string {
		t.Helper()
		result := runRedrive(t, []string{"KEY=hunter3", "NATS_URL=" + untouched.Addr}, append([]string{"check", file}, args...)...)
		testbed.Equal(t, fmt.Sprint("exit code of ", args), result.Code, code)
		testbed.Equal(t, fmt.Sprint("a secret in the output of ", args), strings.Contains(result.Stdout+result.Stderr, "hunter"), false)
		return result.Stdout + result.Stderr
	}
	preview := func(code int, payload, subject, to string) string {
		t.Helper()
		return check(code, "--message", testbed.WriteFile(t, "payload", payload), "--subject", subject, "-H", "To: "+to)
	}

	testbed.Contains(t, "timetable", strings.Join(strings.Fields(check(0)), " "),
		"Flow orders takes orders.>", "1 - - 2 1s 1s 3 2s 3s 4 4s 7s", "... 100 1m 1h34m3s", "up to 20%", "every 5m", "No problems")

	testbed.Contains(t, "preview", preview(0, `{"id":7}`, "orders.new", "erp"),
		"Flow orders to erp: POST http://"+untouched.Addr+"/orders/7", "Redrive-Subject: orders.new\n", "\n\n"+`{"order":7}`)
	testbed.Contains(t, "control bytes", preview(0, "a\x1b[2Jb", "orders.new", "archive"), "publish archive.orders", `a\x1b[2Jb`)
	testbed.Contains(t, "binary", preview(0, "\xff\x00", "orders.new", "archive"), "ff 00", "2 bytes")
	testbed.Contains(t, "an empty pick", preview(0, "{}", "orders.new", "nobody"), "completed unsent")
	testbed.Contains(t, "a failing expression", preview(1, "not JSON", "orders.new", "erp"), "Flow orders to erp: escalated: ")
	testbed.Contains(t, "another subject", preview(1, "{}", "invoices.new", "erp"), `no flow takes the subject "invoices.new"`)
	testbed.Contains(t, "a wildcard", preview(2, "{}", "orders.*", "erp"), `--subject "orders.*"`)
	testbed.Contains(t, "a header without a value", check(2, "--message=-", "--subject=orders.new", "-H", "To"), "NAME:VALUE")
	testbed.Contains(t, "a missing file", check(1, "--message=absent.json", "--subject=orders.new"), "absent.json")
	testbed.Equal(t, "connections", untouched.Accepted(), 0)
}

func TestCheckStartsALoneProblemWithItsPlace(t *testing.T) {
	t.Parallel()
	file := testbed.WriteFile(t, "flows.yaml", "receivers: {erp: {handler: true}}\nflows: {orders: {subjects: a, to: erp, retri: {}}}")
	result := runRedrive(t, nil, "check", file)
	expectRefusal(t, result, `did you mean "retry"?`)
	testbed.Equal(t, "starts with the place", strings.HasPrefix(result.Stderr, file+":2: "), true)
}

func TestCheckPrintsPermissionsThatAServerTakes(t *testing.T) {
	t.Parallel()
	erp := testbed.NewReceiver(t, testbed.Status(503))
	env := append(oneFlow(erp.URL), "REDRIVE_NAMESPACE=shop", "REDRIVE_INBOX_PREFIX=_SHOP")
	resources := runRedrive(t, env, "check", "--resources").Stdout
	testbed.Contains(t, "resources", resources, "SHOP_FLOW_default", "orders.>", "shop_payloads", `"_SHOP.>"`)

	_, permissions, _ := strings.Cut(resources, "permissions:")
	users := "authorization {users: [{user: test, password: test}, {user: worker, password: sesame, permissions: " + permissions + "}]}"
	bed := testbed.New(t, testbed.Config(users), testbed.ConnectWith(nats.UserInfo("test", "test"))).In("shop")
	worker := bed.StartFile("", append(env, "NATS_USER=worker", "NATS_PASSWORD=sesame")...)
	bed.Publish("orders.created", "{}")
	bed.AwaitEvents("escalated", 1)
	worker.Stop()
	testbed.Equal(t, "a violation in the log", strings.Contains(worker.Log.String(), "Violation"), false)
}
