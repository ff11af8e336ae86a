package broker

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestGatheredWritesArriveInOrderAndBeforeTheClose(t *testing.T) {
	near, far := net.Pipe()
	received := make(chan []byte)
	go func() {
		all, _ := io.ReadAll(far)
		received <- all
	}()
	c, random := gather(near), rand.NewChaCha8([32]byte{1})
	var sent []byte
	for i := range 2000 {
		p := make([]byte, []int{1, 100, 3000, gatherLimit + 1, 7}[i%5])
		_, _ = random.Read(p)
		if n, err := c.Write(p); n != len(p) || err != nil {
			t.Fatalf("wrote %d of %d: %v", n, len(p), err)
		}
		sent = append(sent, p...)
		clear(p) // the client reuses its buffer
	}
	if err := c.Close(); err != nil {
		t.Fatal(err)
	}
	if got := <-received; !bytes.Equal(got, sent) {
		t.Fatalf("%d bytes arrived for %d, or in another order", len(got), len(sent))
	}
}

func TestAFailedGatheredWriteEndsTheReaderAndLaterWrites(t *testing.T) {
	near, _ := net.Pipe()
	c := gather(near)
	_ = c.SetWriteDeadline(time.Unix(1, 0))
	_, _ = c.Write([]byte("PING"))
	if _, err := c.Read(make([]byte, 1)); err == nil {
		t.Error("the reader was not told")
	}
	if _, err := c.Write([]byte("PING")); err == nil {
		t.Error("a write after the failure succeeded")
	}
}
