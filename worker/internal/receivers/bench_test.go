package receivers

import (
	"context"
	"net"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"

	"github.com/redrive-nats/redrive/flows"
)

func benchmark(b *testing.B, want flows.Outcome, receiver Receiver) {
	data := []byte(`{"pad":"` + strings.Repeat("x", 502) + `"}`)
	b.ReportAllocs()
	b.SetParallelism(16)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		r := request()
		r.Data = data
		for pb.Next() {
			if got := receiver.Send(b.Context(), r); got.Outcome != want {
				b.Error(dump(got))
			}
		}
	})
}

func BenchmarkHandler(b *testing.B) {
	benchmark(b, flows.Delivered, open(b, "handler: true", handled(func(context.Context, *Message) error { return nil })))
}

// The times include the server, which runs in the same process.
func BenchmarkHTTP(b *testing.B) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	server := &fasthttp.Server{Handler: func(c *fasthttp.RequestCtx) {
		if string(c.Path()) == "/busy" {
			c.Error("busy", fasthttp.StatusServiceUnavailable)
		}
	}}
	go func() { _ = server.Serve(listener) }()
	defer func() { _ = server.Shutdown() }()
	url := "http://" + listener.Addr().String()
	b.Run("plain", func(b *testing.B) { benchmark(b, flows.Delivered, open(b, httpTo(url), Deps{})) })
	b.Run("failing", func(b *testing.B) { benchmark(b, flows.Transient, open(b, httpTo(url+"/busy"), Deps{})) })
	b.Run("signed", func(b *testing.B) {
		benchmark(b, flows.Delivered, open(b, httpTo(url, "sign: "+signingSecret), Deps{}))
	})
}
