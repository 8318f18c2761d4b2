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

func dialLocal(ctx context.Context, address string) (io.ReadWriteCloser, error) {
	return new(net.Dialer).DialContext(ctx, "unix", address)
}

func isAbandoned(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist)
}
