package plugins

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/upstream"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

const (
	// maxImageSize counts base64, as the model's service does.
	maxImageSize       = 5 << 20
	maxProgressMessage = 200
)

// call calls one of the server's tools. The reply or the error says so if the server was restarted since the last call.
func (s *server) call(ctx context.Context, ownName string, arguments any) (bridge.Reply, error) {
	do := func(ctx context.Context) (bridge.Reply, error) {
		return s.run.during(ctx, arguments, func() (bridge.Reply, error) {
			answer, err := s.forward(ctx, ownName, arguments)
			return answer, s.program.withHint(err, fullPathsIn(arguments)...)
		})
	}
	return s.late.run(ctx, longCall{tool: s.fullName(ownName), timeout: s.Timeout, do: do, waiting: s.run.waiting})
}

// forward is call without what the server changed.
func (s *server) forward(ctx context.Context, ownName string, arguments any) (bridge.Reply, error) {
	request := upstream.Request{Params: upstream.Object{"arguments": arguments}, OnProgress: progressRelay(ctx)}
	result, note, err := s.Call(ctx, ownName, request)
	if err != nil {
		return bridge.Reply{}, err
	}
	answer, err := replyOf(s.Name, result)
	if note == "" {
		return answer, err
	}
	if err != nil {
		return answer, fmt.Errorf("%w\n[%s]", err, note)
	}
	answer.Text = "[" + note + "]\n" + answer.Text
	return answer, nil
}

// progressRelay returns the function that passes a server's progress on, or nil if the client has not asked for any.
// Each notification counts as at least one step, since a server may send fractions.
func progressRelay(ctx context.Context) func(gjson.Result) {
	if !bridge.WantsProgress(ctx) {
		return nil
	}
	report := bridge.Progress(ctx)
	var steps int64
	return func(params gjson.Result) {
		steps = max(steps+1, params.Get("progress").Int())
		report(steps, reply.Clip(params.Get("message").Str, maxProgressMessage))
	}
}

// replyOf returns a server's result as a Reply: all its text, its first image that is small enough, and its
// structured content if that is a small object. A result that is marked as an error becomes one.
func replyOf(plugin string, result gjson.Result) (bridge.Reply, error) {
	var answer bridge.Reply
	var texts []string
	for _, content := range result.Get("content").Array() {
		data := content.Get("data").Str
		if content.Get("type").Str == "image" && answer.Images == nil && len(data) <= maxImageSize {
			decoded, _ := base64.StdEncoding.DecodeString(data)
			answer.Images = []bridge.Image{{Data: decoded, MIMEType: content.Get("mimeType").Str}}
			continue
		}
		texts = append(texts, textOf(content))
	}
	record := result.Get("structuredContent")
	answer.Text = cmp.Or(strings.Join(texts, "\n"), record.Raw)
	if record.IsObject() && len(record.Raw) < reply.MaxSize/2 && jsontext.Value(record.Raw).IsValid() {
		answer.Record = jsontext.Value(record.Raw)
	}
	if result.Get("isError").Bool() {
		return bridge.Reply{}, fmt.Errorf("plugin %s reports an error:\n%s", plugin, answer.Text)
	}
	return answer, nil
}

// textOf returns the text or the link in a block of content, or else a notice that the block is left out.
func textOf(content gjson.Result) string {
	kind := content.Get("type").Str
	if kind == "text" {
		return content.Get("text").Str
	}
	leftOut := fmt.Sprintf("[%.20s content is left out]", kind)
	return cmp.Or(content.Get("resource.text").Str, content.Get("uri").Str, leftOut)
}
