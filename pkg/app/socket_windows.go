package app

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// dialLocal opens an app's named pipe so that it can be read and written at once.
func dialLocal(_ context.Context, address string) (io.ReadWriteCloser, error) {
	return os.OpenFile(address, os.O_RDWR|windows.O_FILE_FLAG_OVERLAPPED, 0)
}

// isAbandoned reports whether an error of dialLocal means that nothing listens at the address.
func isAbandoned(err error) bool { return errors.Is(err, fs.ErrNotExist) }
