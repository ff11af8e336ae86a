package integration_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestAnyPayloadIsSentAndStoredByteForByte(t *testing.T) {
	t.Parallel()
	var zipped bytes.Buffer
	zip := gzip.NewWriter(&zipped)
	_, err := zip.Write([]byte(`{"id":7}`))
	testbed.Must(t, errors.Join(err, zip.Close()))
	payloads := map[string]string{
		"orders.gzip":  zipped.String(),
		"orders.bytes": everyByte(256),
		"orders.empty": "",
		"orders.json":  "{\n  \"note\": \"a < b & ü \u2028 😀\",\r\n\t\"id\": 12345678901234567890\n}\n",
	}
	eachRoute(t, func(t *testing.T, r route) {
		bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404))
		bed.Run(r.flowFile(bed, erp.Keys()))
		for subject, payload := range payloads {
			bed.Publish(subject, payload, "x-lower", "ü", "X-Twice", "1", "X-Twice", "2", "Nats-Msg-Id", subject)
		}

		for _, e := range bed.AwaitEntries(len(payloads)) {
			testbed.Equal(t, "stored payload of "+e.Subject, bed.Payload(e), payloads[e.Subject])
			testbed.Equal(t, "base64 for "+e.Subject, e.PayloadBase64 != nil, e.Subject == "orders.gzip" || e.Subject == "orders.bytes")
			testbed.Equal(t, "headers", e.Headers, map[string][]string{"x-lower": {"ü"}, "X-Twice": {"1", "2"}, "Nats-Msg-Id": {e.Subject}})
		}
		erp.ExpectBodies(slices.Collect(maps.Values(payloads))...)
	})
}

func TestAPayloadOfExactlyMaxPayloadIsSentStoredAndRedriven(t *testing.T) {
	t.Parallel()
	size := testbed.Size(128<<10, 1<<20)
	eachRoute(t, func(t *testing.T, r route) {
		bed, erp := testbed.New(t, testbed.MaxPayload(size)), testbed.NewReceiver(t, testbed.Status(503))
		bed.Run(r.flowFile(bed, erp.Keys(), "retry: {attempts: 2, delay: 50ms}"))
		payload := everyByte(size)
		bed.Publish("orders.created", payload)

		e := bed.AwaitEntries(1)[0]
		testbed.Equal(t, "stored payload", bed.Payload(e), payload)
		erp.Set(testbed.Status(200))
		bed.CLI("retry", e.ID)
		erp.ExpectBodies(payload, payload, payload)
		awaitNoPayloadObjects(t, bed)
	})
}

func TestAPayloadOfExactlyMaxPayloadPassesReceiversOrderAndNotificationTogether(t *testing.T) {
	t.Parallel()
	size := testbed.Size(128<<10, 1<<20)
	bed := testbed.New(t, testbed.MaxPayload(size))
	erp, billing, chat := testbed.NewReceiver(t, testbed.FailFirst(1, 503)), testbed.NewReceiver(t, testbed.Status(200)), testbed.NewReceiver(t, testbed.Status(200))
	file := testbed.OrdersTo(erp.Keys(), "retry: {delay: 50ms}", "order: {key: .subject}", "notify: [{events: completed, to: chat}]")
	bed.Run(testbed.WithReceiver(testbed.AlsoTo(file, "billing", billing.Keys()), "chat", chat.Keys("map: .raw")))
	first, second := strings.Repeat("1", size), strings.Repeat("2", size)
	bed.Publish("orders.created", first)
	bed.Publish("orders.created", second)

	testbed.Equal(t, "calls to erp", testbed.Bodies(erp.Await(4)), []string{first, first, second, second})
	testbed.Equal(t, "calls to billing", testbed.Bodies(billing.Await(2)), []string{first, second})
	chat.AwaitBody(first)
	chat.AwaitBody(second)
	bed.AwaitIdle()
	awaitNoPayloadObjects(t, bed)
}

func TestOddHeadersNeitherStopAFlowNorLoseAMessage(t *testing.T) {
	t.Parallel()
	headers := map[string][]string{
		"orders.status":    {"Status: 400"},
		"orders.heartbeat": {"Status: 100", "Description: Idle Heartbeat"},
		"orders.control":   {"X-Odd: a\x00b\x01c\x1b\x7f\xff", "Content-Type: a\x00b", "Redrive-Conversation-Id: \x01"},
		"orders.slash":     {"X-a/b: 1"},
		"orders.long":      {"X-Long: " + strings.Repeat("x", 60<<10)},
		"orders.colonless": {"X-No-Colon"},
	}
	eachRoute(t, func(t *testing.T, r route) {
		bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
		bed.Run(r.flowFile(bed, fmt.Sprintf(`http: {url: %q, forward_headers: ["X-*"]}`, erp.URL), "retry: {attempts: 1}"))
		publish := func() {
			for subject, lines := range headers {
				bed.PublishRaw(subject, "", lines...)
			}
			bed.Publish("orders.plain", "plain")
			bed.AwaitIdle()
		}

		publish()
		erp.AwaitBody("plain")
		refused := len(bed.Entries())
		testbed.Equal(t, "messages delivered or stored", len(erp.Calls())+refused, len(headers)+1)

		erp.Set(testbed.Status(404))
		publish()
		stored := map[string]map[string][]string{}
		for _, e := range bed.AwaitEntries(refused + len(headers) + 1) {
			stored[e.Subject] = e.Headers
		}
		testbed.Equal(t, "Status", stored["orders.status"], map[string][]string{"Status": {"400"}})
		testbed.Equal(t, "name with a slash", stored["orders.slash"], map[string][]string{"X-a/b": {"1"}})
		testbed.Equal(t, "length of the long one", len(strings.Join(stored["orders.long"]["X-Long"], "")), 60<<10)
	})
}

func TestAFullStreamRefusesPublishesAndDropsNothing(t *testing.T) {
	t.Parallel()
	for _, r := range []route{routeDirect, routeSeveral, routeOrdered} {
		t.Run(string(r), func(t *testing.T) {
			t.Parallel()
			open := make(chan struct{})
			bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Gate(open))
			bed.Run(r.flowFile(bed, erp.Keys("timeout: 5m"), "max_bytes: 64KiB", "concurrency: 2"))

			// Each refusal is followed by a wait, lest a passing one be taken for a full stream.
			var accepted []string
			for refusals := 0; refusals < 3; {
				payload := fmt.Sprintf("%04d%s", len(accepted), strings.Repeat("x", 4<<10))
				if _, err := bed.JS.Publish(bed.Context(), "orders.created", []byte(payload)); err != nil {
					testbed.Contains(t, "refusal", err.Error(), "maximum bytes")
					refusals++
					testbed.Linger(300 * time.Millisecond)
				} else if accepted, refusals = append(accepted, payload), 0; len(accepted) > 500 {
					t.Fatal("a flow of 64 KiB took 2 MB")
				}
			}
			close(open)
			erp.Await(len(accepted))
			bed.AwaitIdle()
			erp.ExpectBodies(accepted...)
			bed.Publish("orders.created", "room again")
		})
	}
}

func everyByte(size int) string {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(i)
	}
	return string(data)
}

func awaitNoPayloadObjects(t *testing.T, bed *testbed.Bed) {
	t.Helper()
	testbed.Until(t, "no payload object is left", func() bool { return bed.Count("OBJ_redrive_payloads", ">") == 0 })
}
