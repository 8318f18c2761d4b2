package bridge

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"runtime"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A Reply is what a tool answers: Text, with or without Images, or a Record.
type Reply struct {
	Text string
	// Record goes out as structuredContent, with the same JSON as text unless there is a Text.
	Record any

	// Images go out after the text.
	Images []Image
}

// An Image is a file in a format that clients accept.
type Image struct {
	Data     []byte
	MIMEType string
}

// Text returns a domain's text and error as a tool's, as in `return bridge.Text(service.Read(ctx, path))`.
func Text(answer string, err error) (Reply, error) { return Reply{Text: answer}, err }

// Record is like Text, for a domain that returns a value to be sent as JSON.
func Record[T any](record T, err error) (Reply, error) { return Reply{Record: record}, err }

// result returns the reply as MCP has it. Text that is too long is cut, and a record that is too long is an error,
// since a cut one would not parse.
func (r Reply) result() (*mcp.CallToolResult, error) {
	result := &mcp.CallToolResult{}
	if r.Record != nil {
		record, err := json.Marshal(r.Record, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		if err != nil {
			return nil, err
		}
		if len(record) > reply.MaxSize {
			return nil, fmt.Errorf("the result is %d bytes and a reply holds %d; "+
				"ask for less, with a lower limit or a narrower query", len(record), reply.MaxSize)
		}
		result.RawStructuredContent = record
		r.Text = cmp.Or(r.Text, string(record))
	}
	result.Content = []mcp.Content{mcp.NewTextContent(cutToFit(r.Text))}
	for _, image := range r.Images {
		encoded := base64.StdEncoding.EncodeToString(image.Data)
		result.Content = append(result.Content, mcp.NewImageContent(encoded, image.MIMEType))
	}
	return result, nil
}

func errorResult(err error) *mcp.CallToolResult {
	return mcp.NewToolResultError(cutToFit(policy.WithPrivacyAdvice(runtime.GOOS, err.Error())))
}

// cutToFit returns as much of text as a reply holds, with a notice if that is not all. It is the last resort: a tool
// that can have more to say pages its own output.
func cutToFit(text string) string {
	if len(text) <= reply.MaxSize {
		return text
	}
	const noticeRoom = 200
	kept := reply.Prefix(text, reply.MaxSize-noticeRoom)
	return fmt.Sprintf(
		"%s\n[cut: %d more bytes do not fit in a reply; ask for less at a time]",
		kept,
		len(text)-len(kept),
	)
}
