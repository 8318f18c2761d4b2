package jobs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

// An output file has the first headSize bytes, and then the last ringSize bytes in a ring.
const headSize, ringSize = 16 << 20, 16 << 20

// An Output is what a command prints. It is in memory until its job is created. It is safe for concurrent use.
type Output struct {
	mu     sync.Mutex
	size   int64  // all that has been appended, kept or not
	memory []byte // the bytes, until there is a path
	path   string
	file   *os.File      // nil once the job has ended
	err    error         // why nothing more is kept
	grown  chan struct{} // closed by the next Append, if anyone waits
}

// moveTo writes the output so far to a new file, where all later output goes too.
func (o *Output) moveTo(path string) (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, statefile.FileMode); err != nil {
		return err
	}
	_, o.err = o.file.Write(o.memory)
	o.path = path
	o.memory = nil
	return nil
}

// place returns where a byte of the output is in the file, and how many can follow it there.
func place(offset int64) (at, room int64) {
	if offset >= headSize {
		offset = headSize + (offset-headSize)%ringSize
	}
	return offset, headSize + ringSize - offset
}

// Append adds bytes to the output. It never fails, so that a full disk does not stall the command; Failure says whether
// they were kept.
func (o *Output) Append(data []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.path == "" && o.err == nil {
		o.memory = append(o.memory, data...)
		o.size += int64(len(data))
		data = nil
	}
	for len(data) > 0 && o.err == nil {
		at, room := place(o.size)
		var n int
		n, o.err = o.file.WriteAt(data[:min(int64(len(data)), room)], at)
		o.size += int64(n)
		data = data[n:]
	}
	if o.grown != nil {
		close(o.grown)
		o.grown = nil
	}
}

// Fail makes the output keep nothing more.
func (o *Output) Fail(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.err = err
}

// Failure returns the reason why later output was not kept, or nil if all of it was.
func (o *Output) Failure() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}

// Close ends the writing. The output can still be read.
func (o *Output) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.file.Close()
	o.file = nil
}

// Size returns how many bytes have been printed, including those that are no longer kept.
func (o *Output) Size() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.size
}

// Beyond returns a channel that is closed once there are more bytes than this.
func (o *Output) Beyond(size int64) <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.size > size {
		already := make(chan struct{})
		close(already)
		return already
	}
	if o.grown == nil {
		o.grown = make(chan struct{})
	}
	return o.grown
}

// Read returns up to limit bytes from an offset, or from the first after it that is still kept.
func (o *Output) Read(offset int64, limit int) (data []byte, from int64, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	from, end := min(offset, o.size), o.size
	if oldest := o.size - ringSize; from >= headSize {
		from = max(from, oldest)
	} else if oldest > headSize {
		end = headSize
	}
	end = min(end, from+int64(limit))
	if o.path == "" {
		return o.memory[from:end:end], from, nil
	}
	file, err := os.Open(o.path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("its output is gone: only the latest %d jobs keep theirs", keptOutputs)
	}
	if err != nil {
		return nil, from, err
	}
	defer file.Close()
	data = make([]byte, end-from)
	for done := int64(0); done < end-from && err == nil; {
		at, room := place(from + done)
		var n int
		n, err = file.ReadAt(data[done:min(end-from, done+room)], at)
		done += int64(n)
	}
	return data, from, err
}
