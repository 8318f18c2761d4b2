package bridge

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"

	"github.com/drawbridge-mcp/drawbridge/internal/rpc"
)

// readRequest returns the next message, or nil for a blank line. It may return a last message together with the error
// that ends the input.
func readRequest(in *bufio.Reader, isForwarded bool) (*request, error) {
	line, err := in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		parts := [][]byte{bytes.Clone(line)}
		size := len(line)
		for errors.Is(err, bufio.ErrBufferFull) {
			line, err = in.ReadSlice('\n')
			size += len(line)
			if size > rpc.MaxMessageSize {
				return skipOversized(in, parts[0], line, err)
			}
			parts = append(parts, bytes.Clone(line))
		}
		line = bytes.Join(parts, nil)
	}
	line = rpc.TrimLine(line)
	if len(line) == 0 {
		return nil, err
	}
	r := decodeRequest(line, isForwarded)
	r.size = len(line)
	return r, err
}

// skipOversized reads to the end of a line that is too long, and returns a request that will be refused. start is the
// line's first part; part and err are the outcome of the last read. The id is looked for at both ends of the line.
func skipOversized(in *bufio.Reader, start, part []byte, err error) (*request, error) {
	lastBytes := func(data []byte) []byte {
		const kept = 256
		return data[max(len(data)-kept, 0):]
	}
	end := bytes.Clone(lastBytes(part))
	for errors.Is(err, bufio.ErrBufferFull) {
		part, err = in.ReadSlice('\n')
		end = lastBytes(append(end, lastBytes(part)...))
	}
	problem := fmt.Errorf("the message is over the limit of %d MB; send it in parts", rpc.MaxMessageSize>>20)
	return salvage(start, end, problem), err
}
