package bridge

import (
	"bytes"
	stdjson "encoding/json"
	"io"
	"log/slog"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
)

// output writes one message a line.
type output struct {
	log  *slog.Logger
	gone func() // called when the client no longer reads

	mu     sync.Mutex
	writer io.Writer
	line   bytes.Buffer
}

// toolResponse is a finished tool call on the wire. mcp-go's own types marshal
// through three layers that each scan the whole text again.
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

type textContent struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// respond sends what mcp-go answered to the request with this id.
func (o *output) respond(id jsontext.Value, message mcp.JSONRPCMessage) {
	response, _ := message.(mcp.JSONRPCResponse)
	result, isCall := response.Result.(*mcp.CallToolResult)
	if !isCall || result.NeedsInput() {
		o.sendProtocol(message)
		return
	}
	wire := toolResponse{Version: mcp.JSONRPC_VERSION, ID: id}
	wire.Result.Meta, wire.Result.ResultType = result.Meta, result.ResultType
	wire.Result.Structured, wire.Result.IsError = jsontext.Value(result.RawStructuredContent), result.IsError
	for _, content := range result.Content {
		if plain, isText := content.(mcp.TextContent); isText {
			wire.Result.Content = append(wire.Result.Content, textContent{plain.Type, plain.Text})
		} else {
			wire.Result.Content = append(wire.Result.Content, content)
		}
	}
	o.send(&wire)
}

// refuse sends a JSON-RPC error.
func (o *output) refuse(id jsontext.Value, code int, reason error) {
	o.send(map[string]any{"jsonrpc": mcp.JSONRPC_VERSION, "id": id, "error": map[string]any{"code": code, "message": reason.Error()}})
}

// sendProtocol sends one of mcp-go's types, whose tags are written for encoding/json.
func (o *output) sendProtocol(message any) {
	o.write(func(line *bytes.Buffer) error { return stdjson.NewEncoder(line).Encode(message) })
}

func (o *output) send(message any) {
	o.write(func(line *bytes.Buffer) error {
		// A file name need not be valid UTF-8.
		err := json.MarshalWrite(line, message, jsontext.AllowInvalidUTF8(true))
		line.WriteByte('\n')
		return err
	})
}

func (o *output) write(encode func(line *bytes.Buffer) error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.line.Reset()
	if err := encode(&o.line); err != nil {
		o.log.Error("a message could not be encoded", "error", err)
		return
	}
	if _, err := o.writer.Write(o.line.Bytes()); err != nil {
		o.gone()
	}
}
