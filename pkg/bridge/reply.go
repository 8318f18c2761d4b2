package bridge

import (
	"cmp"
	"encoding/base64"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// A Reply is what a tool answers: Text, with or without an Image, or a Record.
type Reply struct {
	Text string
	// Record goes out as structuredContent, with the same JSON as text unless there is a Text.
	Record any

	Image     []byte
	ImageType string
}

// Text makes a reply of a domain's answer.
func Text(answer string, err error) (Reply, error) { return Reply{Text: answer}, err }

// Record makes a reply of a domain's record.
func Record[T any](record T, err error) (Reply, error) { return Reply{Record: record}, err }

func (r Reply) result() (*mcp.CallToolResult, error) {
	result := &mcp.CallToolResult{}
	if r.Record != nil {
		record, err := json.Marshal(r.Record, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		if err != nil {
			return nil, err
		}
		if len(record) > reply.MaxSize { // a cut record would not parse
			return nil, fmt.Errorf(
				"the result is %d bytes and a reply holds %d; ask for less, with a lower limit or a narrower query",
				len(record),
				reply.MaxSize,
			)
		}
		r.Text, result.RawStructuredContent = cmp.Or(r.Text, string(record)), record
	}
	result.Content = []mcp.Content{mcp.NewTextContent(bounded(r.Text))}
	if r.Image != nil {
		result.Content = append(
			result.Content,
			mcp.NewImageContent(base64.StdEncoding.EncodeToString(r.Image), r.ImageType),
		)
	}
	return result, nil
}

func errorResult(err error) *mcp.CallToolResult { return mcp.NewToolResultError(bounded(err.Error())) }

// bounded is the last resort. A tool that can have more to say pages its own output.
func bounded(answer string) string {
	if len(answer) <= reply.MaxSize {
		return answer
	}
	const noticeRoom = 200
	kept := reply.Prefix(answer, reply.MaxSize-noticeRoom)
	return fmt.Sprintf(
		"%s\n[cut: %d more bytes do not fit in a reply; ask for less at a time]",
		kept,
		len(answer)-len(kept),
	)
}
