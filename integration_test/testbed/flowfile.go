package testbed

import (
	"fmt"
	"strings"
)

// Orders is a flow file whose flow orders takes orders.> to the receiver erp,
// an HTTP endpoint. Each of flowKeys is a line of the flow, in YAML.
func Orders(url string, flowKeys ...string) string {
	return OrdersTo(fmt.Sprintf("http: {url: %q}", url), flowKeys...)
}

// OrdersTo is Orders for any receiver, given as its keys with commas between.
func OrdersTo(receiverKeys string, flowKeys ...string) string {
	return fmt.Sprintf("receivers:\n  erp: {%s}\nflows:\n  orders:\n    subjects: [\"orders.>\"]\n    to: erp\n    %s\n",
		receiverKeys, strings.Join(flowKeys, "\n    "))
}

// WithReceiver adds a receiver to a file from Orders or OrdersTo.
func WithReceiver(flowFile, name, receiverKeys string) string {
	return strings.Replace(flowFile, "receivers:\n", fmt.Sprintf("receivers:\n  %s: {%s}\n", name, receiverKeys), 1)
}

// AlsoTo is WithReceiver for one that gets the orders as erp does.
func AlsoTo(flowFile, name, receiverKeys string) string {
	return strings.Replace(WithReceiver(flowFile, name, receiverKeys), "    to: erp\n", "    to: [erp, "+name+"]\n", 1)
}

// Keys gives the keys of a receiver for this endpoint, followed by more.
func (r *Receiver) Keys(more ...string) string {
	return strings.Join(append([]string{fmt.Sprintf("http: {url: %q}", r.URL)}, more...), ", ")
}
