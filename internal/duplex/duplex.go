// Package duplex joins two connections, as a proxy or a forwarded port does.
package duplex

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
)

// Join copies each connection to the other until both have ended, and closes them. The end of one direction is passed
// on by itself, since some protocols wait for that.
func Join(a, b net.Conn) {
	defer a.Close()
	defer b.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		pass(a, b)
	}()
	pass(b, a)
	<-done
}

// pass copies one direction.
func pass(to, from net.Conn) {
	// Between two bare TCP connections, the kernel does the copying.
	if b, isBuffered := to.(buffered); isBuffered {
		to = b.Conn
	}
	if b, isBuffered := from.(buffered); isBuffered {
		_, _ = io.CopyN(to, b.reader, int64(b.reader.Buffered())) // A failure shows again below.
		from = b.Conn
	}
	if _, err := io.Copy(to, from); err != nil || CloseWrite(to) != nil {
		to.Close()
		from.Close()
	}
}

// CloseWrite tells the other end that nothing more will be sent.
func CloseWrite(conn net.Conn) error {
	if b, isBuffered := conn.(buffered); isBuffered {
		conn = b.Conn
	}
	if half, canHalfClose := conn.(interface{ CloseWrite() error }); canHalfClose {
		return half.CloseWrite()
	}
	return conn.Close()
}

// Buffered returns a connection that is read through a reader, which may hold its next bytes already.
func Buffered(conn net.Conn, reader *bufio.Reader) net.Conn {
	return buffered{Conn: conn, reader: reader}
}

type buffered struct {
	net.Conn
	reader *bufio.Reader
}

func (b buffered) Read(into []byte) (int, error) { return b.reader.Read(into) }

// Head reads the head of an HTTP message, up to and with its empty line, and not a byte more.
func Head(from io.Reader) ([]byte, error) {
	const maxSize = 64 << 10
	var head []byte
	for next := make([]byte, 1); !bytes.HasSuffix(head, []byte("\r\n\r\n")); head = append(head, next[0]) {
		if len(head) == maxSize {
			return nil, errors.New("the head of the message is too long")
		}
		if _, err := io.ReadFull(from, next); err != nil {
			return nil, err
		}
	}
	return head, nil
}
