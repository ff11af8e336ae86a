// Redrive is a reliable-delivery worker for NATS JetStream, and the commands
// that operate it.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // for CRON_TZ= in the container image and on Windows
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for an orderly stop. A second one ends the process.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, rootCommand()))
}
