//go:build unix

package app

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"syscall"
)

// dialLocal connects to an app's socket.
func dialLocal(ctx context.Context, address string) (io.ReadWriteCloser, error) {
	return new(net.Dialer).DialContext(ctx, "unix", address)
}

// isAbandoned reports whether an error of dialLocal means that nothing listens at the address.
func isAbandoned(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist)
}
