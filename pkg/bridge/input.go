package bridge

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
)

const maxMessage = 128 << 20

// readRequest gives the next message, or nil for a blank line. It may give a
// last message together with the error that ends the input.
func readRequest(in *bufio.Reader) (*request, error) {
	line, err := in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		var parts [][]byte
		for size := 0; ; line, err = in.ReadSlice('\n') {
			if size += len(line); size > maxMessage {
				return skipOversized(in, parts[0], line, err)
			}
			parts = append(parts, bytes.Clone(line))
			if !errors.Is(err, bufio.ErrBufferFull) {
				break
			}
		}
		line = bytes.Join(parts, nil)
	}
	// Windows PowerShell puts a BOM before what it pipes.
	if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) == 0 {
		return nil, err
	}
	r := decodeRequest(line)
	r.size = len(line)
	return r, err
}

// skipOversized reads to the end of the line, keeping just enough to find the id.
func skipOversized(in *bufio.Reader, start, part []byte, err error) (*request, error) {
	const kept = 256
	end := bytes.Clone(part)
	for errors.Is(err, bufio.ErrBufferFull) {
		part, err = in.ReadSlice('\n')
		end = append(end[:copy(end, end[max(len(end)-kept, 0):])], part...)
	}
	return salvage(
		start,
		end[max(len(end)-kept, 0):],
		fmt.Errorf("the message is over the limit of %d MB; send it in parts", maxMessage>>20),
	), err
}
