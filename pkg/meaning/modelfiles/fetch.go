package modelfiles

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

const (
	// partSuffix follows the name of a file that has not all come.
	partSuffix = ".part"
	// maxSilence is how long a download may bring nothing.
	maxSilence = 2 * time.Minute
)

// Hub returns the address of the publisher's hub. HF_ENDPOINT names a mirror, as it does for the hub's own clients.
func Hub() string {
	return strings.TrimSuffix(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
}

// Size returns the bytes of all the files.
func (f Folder) Size() (total int64) {
	for _, file := range f.Files {
		total += file.Size
	}
	return total
}

// Fetch downloads the files that are missing or damaged from a hub, and goes on where an earlier try has stopped. It
// calls progress with the bytes that are there.
func (f Folder) Fetch(ctx context.Context, hub string, progress func(bytes int64)) error {
	if err := os.MkdirAll(f.Path, statefile.FolderMode); err != nil {
		return err
	}
	var before int64
	for _, file := range f.Files {
		opened, err := f.Open(file)
		if err == nil {
			opened.Close()
		} else if err := f.fetch(ctx, hub, file, func(bytes int64) { progress(before + bytes) }); err != nil {
			return fmt.Errorf("%s was not fetched; run the command again to go on: %w", file.Name, err)
		}
		before += file.Size
	}
	return nil
}

// fetch completes a file's part, and gives that the file's name if its sum is right.
func (f Folder) fetch(ctx context.Context, hub string, file File, progress func(bytes int64)) error {
	path := f.PathOf(file)
	part, err := os.OpenFile(path+partSuffix, os.O_RDWR|os.O_CREATE, statefile.FileMode)
	if err != nil {
		return err
	}
	defer part.Close()
	have, err := part.Seek(0, io.SeekEnd)
	if err == nil && have < file.Size {
		d := &download{File: part, have: have, progress: progress}
		err = d.complete(ctx, fmt.Sprintf("%s/%s/resolve/%s/%s", hub, Name, revision, file.Name), file.Size)
	}
	if err != nil {
		return err
	}
	if err := errors.Join(file.check(part), part.Sync(), part.Close()); err != nil {
		return errors.Join(err, os.Remove(part.Name()))
	}
	return os.Rename(part.Name(), path)
}

// A download adds to a file that has some bytes already.
type download struct {
	*os.File
	have     int64
	progress func(bytes int64)
}

// complete asks an address for the rest of a file of some size.
func (d *download) complete(ctx context.Context, address string, size int64) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(maxSilence, func() { cancel(errors.New("the hub has gone silent")) })
	defer watchdog.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Range", fmt.Sprintf("bytes=%d-", d.have))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK: // A server may ignore the range, and send it all.
		d.have = 0
	case http.StatusPartialContent:
	default:
		return fmt.Errorf("the hub answers %s", response.Status)
	}
	const chunkSize = 256 << 10
	for d.have < size {
		copied, err := io.CopyN(io.NewOffsetWriter(d.File, d.have), response.Body, min(chunkSize, size-d.have))
		d.have += copied
		if err != nil {
			return err
		}
		watchdog.Reset(maxSilence)
		d.progress(d.have)
	}
	return nil
}
