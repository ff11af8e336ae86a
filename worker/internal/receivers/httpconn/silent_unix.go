//go:build unix

package httpconn

import (
	"errors"
	"net"
	"syscall"
)

// silent reports that the peer has neither closed the connection nor sent
// anything. It may consume a byte, but only of a connection that is then useless.
func silent(socket net.Conn) bool {
	raw, err := socket.(*net.TCPConn).SyscallConn()
	if err != nil {
		return false
	}
	var readErr error
	err = raw.Control(func(fd uintptr) { // Go's sockets do not block
		_, readErr = syscall.Read(int(fd), make([]byte, 1))
	})
	return err == nil && errors.Is(readErr, syscall.EAGAIN)
}
