package integration_test

import (
	"encoding/hex"
	"strings"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestRunExportsASpanPerAttempt(t *testing.T) {
	t.Parallel()
	const traceID, parentID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	bed := testbed.New(t)
	collector := testbed.NewReceiver(t, testbed.Status(200))
	erp := testbed.NewReceiver(t, testbed.FailFirst(1, 503))
	worker := bed.StartFile("", append(oneFlow(erp.URL), "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL,
		"OTEL_SERVICE_NAME=shop-worker", "OTEL_EXPORTER_OTLP_HEADERS=x-key=hunter2,hunter3")...)
	bed.Publish("orders.created", "{}", "traceparent", "00-"+traceID+"-"+parentID+"-01")
	erp.Await(2)
	worker.Stop() // sends the spans that are still in the batch

	var spans []*tracepb.Span
	for _, call := range collector.Calls() {
		testbed.Equal(t, "path", call.URL.Path, "/v1/traces")
		testbed.Equal(t, "header", call.Header.Get("X-Key"), "hunter2")
		var export tracepb.TracesData // on the wire, the same as an export request
		testbed.Must(t, proto.Unmarshal([]byte(call.Body), &export))
		for _, resource := range export.GetResourceSpans() {
			testbed.Contains(t, "resource", resource.GetResource().String(), "shop-worker")
			for _, scope := range resource.GetScopeSpans() {
				spans = append(spans, scope.GetSpans()...)
			}
		}
	}
	testbed.Equal(t, "spans", len(spans), 2)
	for _, span := range spans {
		testbed.Equal(t, "trace", hex.EncodeToString(span.GetTraceId()), traceID)
		testbed.Equal(t, "parent", hex.EncodeToString(span.GetParentSpanId()), parentID)
	}
	testbed.Contains(t, "log", worker.Log.String(), "check the OTEL_* variables")
	testbed.Equal(t, "a header's value in the log", strings.Contains(worker.Log.String(), "hunter"), false)
}

func TestRunDeliversWithoutATracingProtocolThatItLacks(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	collector := testbed.NewReceiver(t, testbed.Status(200))
	erp := testbed.NewReceiver(t, testbed.Status(200))
	worker := bed.StartFile("", append(oneFlow(erp.URL), "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc")...)
	bed.Publish("orders.created", "{}")
	erp.Await(1)
	worker.Stop()
	testbed.Contains(t, "log", worker.Log.String(), "tracing stays off", "use http/protobuf")
	testbed.Equal(t, "exports", len(collector.Calls()), 0)
}
