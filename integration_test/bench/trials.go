//go:build linux

package main

import (
	"net/http"
	"time"
)

const (
	kib = 1 << 10

	oneAttempt     = "retry: {attempts: 1}"
	byKey          = `order: {key: 'header("Key")'}`
	goHandler      = "handler: true"
	deferring      = `http: {url: "$URL"}, ack: application`
	overTLS        = `http: {url: "$TLS_URL", tls: {ca: cert.pem}}`
	byRequest      = "nats: {request: " + serviceSubject + "}"
	byPublish      = "nats: {publish: " + archiveSubject + "}"
	withExpression = `http: {url: "$URL", headers: {X-Customer: "{{ .body.customer }}"}}`
	withSignature  = `http: {url: "$URL", sign: whsec_YmVuY2htYXJrLWJlbmNobWFyay1iZW5jaG1hcmstMDE=}`
	withXPath      = `http: {url: "$URL", headers: {X-Customer: '{{ xpath("/o/customer") }}'}}`
)

func repeated(name string, p plan) *trial { return &trial{name: name, plan: p} }

func single(name string, p plan) *trial { return &trial{name: name, plan: p, once: true} }

func (t *trial) scripted(script func(*run) error) *trial {
	t.script = script
	return t
}

// by gives the same work to a peer.
func (t *trial) by(peer string) *trial {
	same := *t
	same.name, same.Consumer = t.name+"-"+peer, peer
	return &same
}

func failing(messages int) plan { return plan{Messages: messages, FailEvery: 1, Flow: oneAttempt} }

func stalled(name string, messages int) *trial {
	return single(name, plan{Messages: messages, Size: 900 * kib, Takes: runLimit}).scripted((*run).stall)
}

var (
	plain          = repeated("plain", plan{Messages: 100_000})
	tenth          = repeated("tenth", plan{Messages: 60_000, FailEvery: 10, RetryDelay: 5 * time.Second})
	tenthLoop      = single("tenth-loop", tenth.by("loop").plan)
	late           = single("late", plan{Messages: 6000, Pace: 1000, FailEvery: 1, RetryDelay: time.Second})
	steady         = repeated("steady", plan{Messages: 3000, Pace: 1000})
	handler        = repeated("handler", plan{Consumer: "handler", Receiver: goHandler, Messages: 200_000})
	million        = single("million", plan{Messages: 1_000_000})
	retriesWaiting = repeated("waiting", plan{Messages: 100_000, Parked: 200_000, RetryDelay: time.Hour})

	tiny   = single("100b", plan{Messages: 50_000, Size: 100})
	page   = single("4k", plan{Messages: 40_000, Size: 4 * kib})
	medium = repeated("48k", plan{Messages: 10_000, Size: 48 * kib})
	huge   = single("900k", plan{Messages: 600, Size: 900 * kib})

	escalating = repeated("escalate", failing(40_000)).scripted((*run).escalate)
	escalator  = escalating.by("escalator")
	refusing   = repeated("escalate-handler", plan{
		Consumer: "handler", Receiver: goHandler, Messages: 40_000, FailEvery: 1, Flow: oneAttempt,
	}).scripted((*run).escalate)
	notifying = repeated("notify", plan{
		Messages: 40_000, FailEvery: 1, Flow: oneAttempt + "\n    notify: [{events: escalated, to: ops}]",
	}).scripted((*run).escalateUnheard)
	retryMany  = single("retry-200k", failing(200_000)).scripted((*run).retryAll)
	retryFewer = single("retry-20k", failing(20_000)).scripted((*run).retryAll)
	fullStore  = single("store-1m", failing(1_000_000)).scripted((*run).inspect)
	tenthStore = single("store-100k", failing(100_000)).scripted((*run).inspect)

	expression = repeated("expression", plan{Messages: 100_000, Receiver: withExpression, Header: "X-Customer"})
	signing    = repeated("signing", plan{Messages: 100_000, Receiver: withSignature, Header: "Webhook-Signature"})
	existing   = repeated("existing", plan{Messages: 60_000, Existing: "ORDERS"})
	fanOut     = repeated("three-receivers", plan{Messages: 25_000, Receivers: 3})

	keysSlow     = repeated("keys-5ms", plan{Messages: 25_000, Keys: 1000, Flow: byKey, Takes: 5 * time.Millisecond})
	serialSlow   = single("serial-5ms", plan{Consumer: "serial", Messages: 400, Keys: 1, Takes: 5 * time.Millisecond})
	keys         = repeated("keys", plan{Messages: 50_000, Keys: 1000, Flow: byKey})
	oneKey       = repeated("one-key", plan{Messages: 15_000, Keys: 1, Flow: byKey})
	noneAwaiting = single("awaiting-none", plan{Messages: 40_000, Receiver: deferring})
	awaiting     = single("awaiting", plan{Messages: 40_000, Receiver: deferring, Parked: 100_000, ParkStatus: http.StatusAccepted})

	watched = repeated("monitor", plain.plan).scripted((*run).deliverWatched)

	// A pace has all replicas running before the first message comes.
	oneReplica   = single("one-replica", plan{Messages: 3200, Pace: 100_000, Takes: 50 * time.Millisecond})
	fourReplicas = single("four-replicas", plan{Messages: 4 * 3200, Pace: 100_000, Takes: 50 * time.Millisecond, Replicas: 4})
	cluster      = repeated("cluster", plan{Messages: 40_000, Nodes: 3})
	leaderDies   = single("failover", plan{Messages: 4000, Least: 2000, Nodes: 3, Takes: 50 * time.Millisecond}).scripted((*run).failOver)

	idling = single("idle", plan{Messages: 100, Flows: 100}).scripted((*run).idle)
)
