// Redrive is a reliable-delivery worker for NATS JetStream, and the commands
// that operate it.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	_ "time/tzdata" // for CRON_TZ= in the container image and on Windows
)

// gcHeadroom is a block that is never touched, and makes collections rarer. The
// live heap is a few megabytes, so without it large bodies cause one every few
// hundred messages, and the pages that it frees are faulted in again.
const gcHeadroom = 16 << 20

func main() {
	headroom := make([]byte, gcHeadroom)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for an orderly stop. A second one ends the process.
	context.AfterFunc(ctx, stop)
	code := execute(ctx, rootCommand())
	runtime.KeepAlive(headroom)
	os.Exit(code)
}
