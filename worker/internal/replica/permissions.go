package replica

import (
	"cmp"
	"slices"
	"strings"

	"github.com/redrive-nats/redrive/store/jsapi"
	"github.com/redrive-nats/redrive/worker/internal/layout"
)

func (s *Settings) permissions(n layout.Names, streams []Stream, inbox string) (publish, subscribe []string) {
	api := jsapi.Prefix(s.Domain)
	// Replicas answer each other's roll call on the caller's inbox.
	publish = []string{s.Namespace + ".>", inbox, api + "INFO", api + "STREAM.NAMES", api + "STREAM.LIST"}
	// A worker also drains and counts what an earlier flow file left behind.
	streams = append(slices.Clip(streams), Stream{Name: n.AckStream()})
	for name := range s.Config.Flows {
		streams = append(streams, Stream{Name: n.FlowStream(name)}, Stream{Name: n.Queue(name).Stream}, Stream{Name: n.NotifyQueue(name).Stream})
	}
	for _, stream := range streams {
		operations := []string{"STREAM.INFO.%", "STREAM.MSG.GET.%", "CONSUMER.NAMES.%", "CONSUMER.INFO.%.*", "CONSUMER.CREATE.%.>", "CONSUMER.MSG.NEXT.%.*"}
		if !stream.Existing {
			operations = append(operations, "STREAM.CREATE.%", "STREAM.UPDATE.%", "STREAM.MSG.DELETE.%", "STREAM.PURGE.%",
				"DIRECT.GET.%", "DIRECT.GET.%.>", "CONSUMER.DELETE.%.*")
		}
		for _, operation := range operations {
			publish = append(publish, api+strings.Replace(operation, "%", stream.Name, 1))
		}
		// The server has two forms of ack and flow control subject.
		for _, kind := range []string{"$JS.ACK.", "$JS.FC."} {
			publish = append(publish, kind+stream.Name+".>", kind+"*.*."+stream.Name+".>")
		}
	}
	for _, bucket := range s.buckets() {
		if publish = append(publish, "$KV."+bucket+".>"); s.Domain != "" {
			publish = append(publish, api+"$KV."+bucket+".>")
		}
	}
	// A server inside the domain strips it from a subject before it checks permissions.
	for _, subject := range publish {
		if operation, ok := strings.CutPrefix(subject, api); ok && !strings.HasPrefix(operation, "$KV.") {
			publish = append(publish, jsapi.Prefix("")+operation)
		}
	}
	publish = append(publish, "$O."+s.Namespace+"_payloads.>")
	for _, r := range s.Config.Receivers {
		if r.NATS != nil {
			publish = append(publish, cmp.Or(r.NATS.Request, r.NATS.Publish).Pattern())
		}
	}
	return set(publish), set([]string{inbox, n.Peers("*")})
}
