//go:build linux

package main

func figure(name, work string, ours *trial, m metric, t target) row {
	return row{name: name, work: work, ours: ours, metric: m, target: t}
}

func (r row) versus(against string, base *trial) row {
	r.against, r.base = against, base
	return r
}

func (r row) measuredAs(m metric) row {
	r.baseMetric = m
	return r
}

func (r row) versusWatermill() row { return r.versus("Watermill", r.ours.by("watermill")) }
func (r row) versusLoop() row      { return r.versus("loop", r.ours.by("loop")) }

// versusPlain gives each row a plain run right after its own, because the machine's
// speed changes within a round.
func (r row) versusPlain() row {
	next := *plain
	next.name, next.once = r.ours.name+"-plain", r.ours.once
	return r.versus("plain flow", &next)
}

var none target

var rows = []row{
	figure("backlog-watermill", "Backlog to HTTP", plain, rate, atLeast(2.5).goal(3)).versusWatermill(),
	figure("backlog-loop", "Backlog to HTTP", plain, rate, atLeast(1.5).goal(2)).versusLoop(),
	figure("backlog-sockets", "Backlog to HTTP", plain, rate, none).versus("bare sockets", plain.by("sockets")),
	figure("monitor-open", "The same, with overview and metrics loaded every second", watched, rate, atLeast(0.95)).versusPlain(),
	figure("tenth-watermill", "Healthy messages while a tenth fails and waits 5 s", tenth, rate, atLeast(2.5).goal(3)).versusWatermill(),
	figure("tenth-loop", "Healthy messages while a tenth fails and waits 5 s", tenth, rate, none).versus("loop", tenthLoop),
	figure("waiting", "Healthy messages while 200,000 retries wait", retriesWaiting, rate, atLeast(0.6).goal(0.9)).versusPlain(),
	figure("lateness-watermill", "Lateness of retries at 1,000 failures a second, p99", late, lateness, under(50)).versusWatermill(),
	figure("lateness-loop", "Lateness of retries at 1,000 failures a second, p99", late, lateness, under(50)).versusLoop(),
	figure("latency", "Publish to receiver at 1,000 a second, p99", steady, latency, within(1).goal(1)).versusLoop(),
	figure("handler", "Go handler that does nothing", handler, rate, atLeast(0.8).goal(0.95)).versus("pull and ack", handler.by("bare")),

	figure("size-100b", "100 B bodies", tiny, rate, none).versusWatermill(),
	figure("size-4k", "4 KiB bodies", page, rate, none).versusWatermill(),
	figure("size-48k", "48 KiB bodies", medium, rate, atLeast(1.4).goal(2)).versusWatermill(),
	figure("size-900k", "900 KiB bodies", huge, rate, none).versusWatermill(),

	figure("expression", "One expression on the JSON body", expression, rate, atLeast(0.7)).versusPlain(),
	figure("signing", "Signed requests", signing, rate, atLeast(0.85)).versusPlain(),
	figure("existing", "An existing stream", existing, rate, atLeast(0.5)).versusPlain(),
	figure("three-receivers", "Three receivers, in deliveries", fanOut, rate, atLeast(0.5)).versusPlain(),

	figure("order-5ms", "1,000 order keys, 5 ms receiver", keysSlow, rate, atLeast(30)).versus("one at a time", serialSlow),
	figure("order-keys", "1,000 order keys", keys, rate, atLeast(0.25).goal(0.5)).versusPlain(),
	figure("order-one-key", "One order key", oneKey, rate, atLeast(0.5)).versus("one at a time", oneKey.by("serial")),
	figure("awaiting-none", "`ack: application`, answered with 200", noneAwaiting, rate, none).versusPlain(),
	figure("awaiting-rate", "The same while 100,000 await an acknowledgment", awaiting, rate, atLeast(0.5)).versus("none waiting", noneAwaiting),
	figure("awaiting-memory", "Worker memory in that run", awaiting, memory, under(100)),

	figure("escalate-handler", "Store and escalate: a Go handler fails all", refusing, storeRate, atLeast(0.8)).versus("put, publish, ack", escalator),
	figure("escalate-http", "Store and escalate: HTTP fails all", escalating, storeRate, atLeast(0.8)).versus("put, publish, ack", escalator),
	figure("escalate-call", "The same, against a loop that calls too", escalating, storeRate, none).versus("call, put, publish, ack", escalating.by("caller")),
	figure("notify", "The same with `notify` and a silent mail server", notifying, storeRate, atLeast(0.8)).versus("without", escalating),
	figure("retry-all", "`retry --all` on 200,000 entries", retryMany, rate, atLeast(0.25)).versusPlain(),
	figure("retry-loop", "The same", retryMany, rate, none).versus("read, call, purge, publish", retryMany.by("caller")),
	figure("retry-tenfold", "Its time against a tenth of the entries", retryMany, retryTime, atMost(11)).versus("20,000", retryFewer),

	figure("store-status", "1,000,000 entries: `status`", fullStore, statusTime, under(1000)),
	figure("store-show", "1,000,000 entries: `show`", fullStore, showTime, under(1000)),
	figure("store-list", "1,000,000 entries: first row of `list`", fullStore, firstRowTime, under(1000)),
	figure("store-overview", "1,000,000 entries: the monitor's overview", fullStore, overviewTime, under(1000)),
	figure("store-messages", "1,000,000 entries: its first page of messages", fullStore, pageTime, under(1000)),
	figure("store-group", "1,000,000 entries: `list --group`", fullStore, groupRate, atLeast(0.5)).versus("bare scan", fullStore).measuredAs(scanRate),
	figure("store-group-memory", "Its memory", fullStore, groupMemory, under(100)),
	figure("store-group-tenfold", "Its time against a tenth of the entries", fullStore, groupTime, atMost(11)).versus("100,000", tenthStore),
	figure("store-fill-tenfold", "Time to store 1,000,000 entries", fullStore, storeTime, atMost(11)).versus("100,000", tenthStore),

	figure("replicas", "Four replicas, 50 ms receiver", fourReplicas, rate, atLeast(3.6)).versus("one replica", oneReplica),
	figure("slow-receiver", "One replica, 50 ms receiver", oneReplica, rate, none).versusWatermill(),
	figure("cluster", "Backlog on three nodes", cluster, rate, atLeast(1.5)).versusWatermill(),
	figure("failover", "From a leader's death until delivery resumes", leaderDies, resumeTime, under(10_000)),

	figure("memory-million", "Worker memory while 1,000,000 messages drain", million, memory, under(100)),
	figure("memory-stalled", "Worker memory: 600 bodies of 900 KiB, stalled receiver", stalled("stalled-600", 600), memory, atMost(1.25)).
		versus("150 bodies", stalled("stalled-150", 150)),
	figure("idle-cpu", "Idle worker with 100 flows, share of a core", idling, idleCPU, under(2)),
	figure("idle-start", "Its first start, until ready", idling, startTime, under(3000)),
}
