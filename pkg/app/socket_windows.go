package app

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// dialLocal opens the pipe so that it can be read and written at once.
func dialLocal(_ context.Context, address string) (io.ReadWriteCloser, error) {
	return os.OpenFile(address, os.O_RDWR|windows.O_FILE_FLAG_OVERLAPPED, 0)
}

func isAbandoned(err error) bool { return errors.Is(err, fs.ErrNotExist) }
