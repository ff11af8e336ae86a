package integration_test

import (
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// route is one of the ways by which a message reaches the receiver erp. A
// promise must hold on each.
type route string

const (
	routeDirect   route = "direct"
	routeSeveral  route = "several receivers"
	routeOrdered  route = "ordered"
	routeExisting route = "existing stream"
)

// orderByQueue orders a flow by the header Queue.
const orderByQueue = `order: {key: 'header("Queue") // ""'}`

func eachRoute(t *testing.T, test func(*testing.T, route)) {
	for _, r := range []route{routeDirect, routeSeveral, routeOrdered, routeExisting} {
		t.Run(string(r), func(t *testing.T) {
			t.Parallel()
			test(t, r)
		})
	}
}

// flowFile is testbed.OrdersTo on this route, and creates what the route needs.
// An escalation holds nothing back, and a second receiver takes everything.
func (r route) flowFile(bed *testbed.Bed, receiverKeys string, flowKeys ...string) string {
	switch r {
	case routeSeveral:
		return testbed.AlsoTo(testbed.OrdersTo(receiverKeys, flowKeys...), "sink", `nats: {publish: sink}, ack: none, map: '"seen"'`)
	case routeOrdered:
		flowKeys = append(flowKeys, `order: {key: 'header("Queue") // .id', on_escalation: skip}`)
	case routeExisting:
		bed.CreateStream(jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}})
		flowKeys = append(flowKeys, "stream: ORDERS", "start: all")
	case routeDirect:
	}
	return testbed.OrdersTo(receiverKeys, flowKeys...)
}
