package integration_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/integration_test/testbed"
)

const lockedDownFlows = `
receivers:
  erp: {http: {url: %[1]q}, rate: 100/s, breaker: {after: 2, probe: 200ms}}
  depot: {http: {url: %[2]q}, %[3]s}
  billing: {nats: {request: billing.charge}}
  archive: {nats: {publish: "archive.{{ .flow }}"}}
  desk: {http: {url: %[4]q}}
flows:
  orders:
    subjects: "orders.>"
    to: erp
    retry: {attempts: 2, delay: 2s}
    redrive: {every: 1s, reasons: all}
    store: {bucket: parked}
    notify: [{events: escalated, to: desk}]
  sales:
    subjects: "sales.>"
    stream: SALES
    start: all
    to: [depot, billing, archive]
    order: {key: .subject}
  exceptions: {subjects: "shop.escalated.orders.>", to: desk}
`

func TestAWorkerNeedsOnlyThePermissionsThatCheckLists(t *testing.T) {
	t.Parallel()
	const maxPayload = 64 << 10
	erp, depot, desk := testbed.NewReceiver(t, testbed.Status(503)), testbed.NewReceiver(t, testbed.Status(200)), testbed.NewReceiver(t, testbed.Status(200))
	path := testbed.WriteFile(t, "flows.yaml", fmt.Sprintf(lockedDownFlows, erp.URL, depot.URL, correlateByOrderID, desk.URL))
	env := []string{"REDRIVE_NAMESPACE=shop", "REDRIVE_JS_DOMAIN=hub", "REDRIVE_INBOX_PREFIX=_SHOP"}
	listed := testbed.Spawn(t, testbed.Command(t, env, "check", path, "--resources")).Result().Stdout
	_, permissions, _ := strings.Cut(listed, "permissions: ")
	expectNothingForeign(t, permissions)

	cert := testbed.NewCertificate(t)
	bed := testbed.New(t, testbed.MaxPayload(maxPayload), testbed.JetStream("domain: hub"), testbed.ConnectWith(nats.Secure(cert.TLS()), nats.UserInfo("admin", "admin")),
		testbed.Config(fmt.Sprintf(`
tls {cert_file: %[1]q, key_file: %[2]q, ca_file: %[1]q, verify: true, timeout: 60}
authorization {timeout: 60, users: [
  {user: admin, password: admin}
  {user: worker, password: worker, permissions: %[3]s}
]}`, cert.CertFile, cert.KeyFile, permissions))).In("shop").InBucket("parked")
	bed.CreateStream(jetstream.StreamConfig{Name: "SALES", Subjects: []string{"sales.>"}})
	bed.CreateStream(jetstream.StreamConfig{Name: "ARCHIVE", Subjects: []string{"archive.>"}})
	charges := bed.Serve("billing.charge", func(m *nats.Msg) { _ = m.Respond(nil) })
	w := bed.StartFile(path, append(env, "NATS_USER=worker", "NATS_PASSWORD=worker",
		"NATS_CA="+cert.CertFile, "NATS_CERT="+cert.CertFile, "NATS_KEY="+cert.KeyFile)...)

	// An outage, then an entry with a payload object, which the timer delivers.
	large := everyByte(maxPayload)
	bed.PublishMany("orders.created", 2)
	bed.AwaitEvents("outage", 1)
	erp.Set(func(c testbed.Call) testbed.Reply {
		return testbed.Reply{Status: map[bool]int{true: 404}[c.Body == large && c.Attempt == 1]}
	})
	bed.AwaitEvents("restored", 1)
	bed.Publish("orders.created", large)
	bed.AwaitEvents("completed", 3)
	desk.Await(2)

	// A key that is acknowledged by a reply, then held, and released by a KV delete.
	for id := range 3 {
		bed.Publish("sales.eu", fmt.Sprintf(`{"id":%d}`, id))
	}
	depot.Await(1)
	bed.Publish("erp.confirmations", `{"orderId":0,"ok":true}`)
	ackByURL(t, bed, depot.Await(2)[1], `{"status":"permanent"}`)
	testbed.Must(t, bed.InBucket("shop").KV().Delete(bed.Context(), bed.InBucket("shop").AwaitEntries(1)[0].Key))
	ackBySubject(t, bed, depot.Await(3)[2], positiveAck)
	bed.AwaitIdle()
	testbed.Equal(t, "charged and archived", []int{len(charges.All()), bed.Count("ARCHIVE", "archive.sales")}, []int{3, 3})

	for _, page := range []string{"/", "/metrics", "/api/entries"} {
		w.Page(page)
	}
	w.Stop()
	if strings.Contains(strings.ToLower(w.Log.String()), "permissions violation") {
		t.Error("the worker was refused something")
	}
	for _, s := range bed.Streams() {
		if name := s.Config.Name; name != "ARCHIVE" {
			testbed.Contains(t, "the list", strings.TrimSuffix(listed, permissions), "  "+strings.TrimPrefix(strings.TrimPrefix(name, "KV_"), "OBJ_"))
		}
	}
}

func expectNothingForeign(t *testing.T, permissions string) {
	t.Helper()
	allowed := regexp.MustCompile(`"(.+)"`).FindAllStringSubmatch(permissions, -1)
	if len(allowed) == 0 {
		t.Fatal("no permission is listed")
	}
	for _, foreign := range []string{"payroll.run", "_INBOX.other", "$JS.hub.API.STREAM.DELETE.SALES", "$JS.API.STREAM.PURGE.SALES", "$JS.API.STREAM.MSG.GET.PAYROLL"} {
		for _, subject := range allowed {
			if flows.SubjectMatches(subject[1], foreign) {
				t.Errorf("the permission %s allows %s", subject[0], foreign)
			}
		}
	}
}
