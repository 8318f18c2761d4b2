package bridge

import (
	"bytes"
	stdjson "encoding/json"
	"log/slog"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
)

// An output encodes messages for the client, one a line. It is safe for concurrent use.
type output struct {
	outbox
	log *slog.Logger
}

var lineBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// A toolResponse is a finished tool call on the wire. mcp-go's own types marshal through three layers that each scan
// the whole text again.
type toolResponse struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Result  struct {
		Meta       *mcp.Meta      `json:"_meta,omitzero"`
		ResultType mcp.ResultType `json:"resultType,omitempty"`
		Content    []any          `json:"content"`
		Structured jsontext.Value `json:"structuredContent,omitzero"`
		IsError    bool           `json:"isError,omitzero"`
	} `json:"result"`
}

// A textContent is a block of text on the wire.
type textContent struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// respond sends what mcp-go answered to the request with this id.
func (o *output) respond(id jsontext.Value, message mcp.JSONRPCMessage) {
	response, _ := message.(mcp.JSONRPCResponse)
	result, isCall := response.Result.(*mcp.CallToolResult)
	if !isCall || result.NeedsInput() {
		o.send(message, encodeProtocol, o.write)
		return
	}
	wire := toolResponse{Version: mcp.JSONRPC_VERSION, ID: id}
	wire.Result.Meta = result.Meta
	wire.Result.ResultType = result.ResultType
	wire.Result.Structured = jsontext.Value(result.RawStructuredContent)
	wire.Result.IsError = result.IsError
	for _, content := range result.Content {
		if plain, isText := content.(mcp.TextContent); isText {
			wire.Result.Content = append(wire.Result.Content, textContent{Type: plain.Type, Text: plain.Text})
		} else {
			wire.Result.Content = append(wire.Result.Content, content)
		}
	}
	o.send(&wire, encodePlain, o.write)
}

// refuse sends a JSON-RPC error.
func (o *output) refuse(id jsontext.Value, code int, reason error) {
	failure := map[string]any{"code": code, "message": reason.Error()}
	o.send(map[string]any{"jsonrpc": mcp.JSONRPC_VERSION, "id": id, "error": failure}, encodePlain, o.write)
}

// postMessage sends a notification or a request of the server's own. It does not wait for the client.
func (o *output) postMessage(message any) { o.send(message, encodeProtocol, o.post) }

// send encodes a message into a pooled buffer, and hands the line to deliver, which must not keep it.
func (o *output) send(message any, encode func(*bytes.Buffer, any) error, deliver func(line []byte)) {
	line, _ := lineBuffers.Get().(*bytes.Buffer)
	defer lineBuffers.Put(line)
	line.Reset()
	if err := encode(line, message); err != nil {
		o.log.Error("a message could not be encoded", "error", err)
		return
	}
	deliver(line.Bytes())
}

// encodeProtocol writes a line for a message with mcp-go's types, whose tags are written for encoding/json.
func encodeProtocol(line *bytes.Buffer, message any) error {
	return stdjson.NewEncoder(line).Encode(message)
}

// encodePlain writes a line for a message of our own types, and is faster than encodeProtocol.
func encodePlain(line *bytes.Buffer, message any) error {
	// A file name need not be valid UTF-8.
	err := json.MarshalWrite(line, message, jsontext.AllowInvalidUTF8(true))
	line.WriteByte('\n')
	return err
}
