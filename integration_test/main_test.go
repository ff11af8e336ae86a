// Package integration_test holds black-box tests of what Redrive promises, one
// file for each promise. The build tag slow runs them at full size.
package integration_test

import (
	"log"
	"os"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestMain(m *testing.M) {
	if path := os.Getenv(fatalWorkerVariable); path != "" {
		log.Fatal(runFatalWorker(path))
	}
	os.Exit(testbed.Main(m))
}
