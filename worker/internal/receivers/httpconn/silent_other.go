//go:build !unix

package httpconn

import (
	"errors"
	"net"
	"os"
	"time"
)

// silent reports that the peer has neither closed the connection nor sent
// anything. It may consume a byte, but only of a connection that is then useless.
func silent(socket net.Conn) bool {
	_ = socket.SetReadDeadline(time.Now().Add(time.Millisecond))
	_, err := socket.Read(make([]byte, 1))
	return errors.Is(err, os.ErrDeadlineExceeded)
}
