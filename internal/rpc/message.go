package rpc

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/textproto"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxMessageSize is the size in bytes of the largest message that is read, from a client or from a server.
const MaxMessageSize = 128 << 20

// Version is the value of every message's "jsonrpc" member.
const Version = "2.0"

// An Object is a JSON object that is yet to be encoded.
type Object = map[string]any

// Checked is JSON that was validated as it came in. Encode copies it as it is, which spares the gateway a second
// reading of a call's arguments.
type Checked struct{ jsontext.Value }

// Encode adds the protocol's version to message and returns its JSON. The caller ensures that all values can be
// encoded, as those that were decoded from JSON can.
func Encode(message Object) []byte {
	message["jsonrpc"] = Version
	return appendJSON(nil, message)
}

// appendJSON appends the JSON of a value, on one line.
func appendJSON(to []byte, value any) []byte {
	switch v := value.(type) {
	case Checked:
		// A client on HTTP may have indented it.
		if bytes.IndexByte(v.Value, '\n') < 0 && bytes.IndexByte(v.Value, '\r') < 0 {
			const roomForTheRest = 1 << 10
			return append(slices.Grow(to, len(v.Value)+roomForTheRest), v.Value...)
		}
	case Object:
		to = append(to, '{')
		for name, member := range v {
			to = append(appendJSON(to, name), ':')
			to = append(appendJSON(to, member), ',')
		}
		return append(bytes.TrimSuffix(to, []byte(",")), '}')
	}
	encoded, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	return append(to, encoded...)
}

// EncodeError returns the error response to a request. rawID is the JSON of the request's id.
func EncodeError(rawID string, code int, reason string) []byte {
	return Encode(Object{"id": jsontext.Value(rawID), "error": Object{"code": code, "message": reason}})
}

// TrimLine returns line without the space around it, and without the byte order mark that Windows PowerShell puts
// before what it pipes.
func TrimLine(line []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
}

// ReadLines reads MCP's framing: it calls onMessage with each line that is not blank. It returns nil at the end of the
// input, and an error if a read fails or a line is over MaxMessageSize.
func ReadLines(from io.Reader, onMessage func(message string)) error {
	lines := bufio.NewScanner(from)
	lines.Buffer(make([]byte, 64<<10), MaxMessageSize)
	for lines.Scan() {
		if line := TrimLine(lines.Bytes()); len(line) > 0 {
			onMessage(string(line))
		}
	}
	return lines.Err()
}

// Frame returns message in the Language Server Protocol's framing, after a Content-Length header.
func Frame(message []byte) []byte {
	header := fmt.Appendf(nil, "Content-Length: %d\r\n\r\n", len(message))
	return append(header, message...)
}

// ReadFrames calls onMessage with each message that is framed as by Frame. It returns the error that stopped it: that
// of a read, io.EOF included, or one for a frame that is over MaxMessageSize or holds no JSON object.
func ReadFrames(from io.Reader, onMessage func(message string)) error {
	frames := bufio.NewReader(from)
	for {
		message, err := readFrame(frames)
		if err != nil {
			return err
		}
		onMessage(string(message))
	}
}

func readFrame(frames *bufio.Reader) ([]byte, error) {
	header, err := textproto.NewReader(frames).ReadMIMEHeader()
	if err != nil {
		return nil, err
	}
	length := header.Get("Content-Length")
	size, err := strconv.Atoi(length)
	if err != nil || size <= 0 || size > MaxMessageSize {
		return nil, fmt.Errorf("a message cannot have a Content-Length of %.20q", length)
	}
	message := make(jsontext.Value, size)
	if _, err := io.ReadFull(frames, message); err != nil {
		return nil, err
	}
	if message.Kind() != '{' || !message.IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return nil, fmt.Errorf("a message of %d bytes is not a JSON object", size)
	}
	return message, nil
}
