package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/pkg/files"
)

// A Turn is one message of a conversation.
type Turn struct {
	Role string `json:"role"`
	Text string `json:"text"`
}

// markdownText escapes the characters that would be markup in a heading.
var markdownText = strings.NewReplacer(`\`, `\\`, "<", `\<`, "[", `\[`, "*", `\*`, "_", `\_`, "`", "\\`", "#", `\#`)

// heading returns a text as it can stand in a Markdown heading: on one line, and with no markup.
func heading(text string) string {
	return markdownText.Replace(strings.Join(strings.Fields(text), " "))
}

// SaveConversation writes a conversation as JSON or as Markdown, by the path's extension. It can be undone like any
// other write.
func (s *Service) SaveConversation(ctx context.Context, path, title string, turns []Turn) (string, error) {
	title = cmp.Or(strings.TrimSpace(title), "Conversation")
	var content strings.Builder
	switch strings.ToLower(filepath.Ext(path)) {
	case ".json":
		saved := savedConversation{Version: 1, Title: title, Saved: time.Now().Truncate(time.Second), Messages: turns}
		if err := json.MarshalWrite(&content, saved, jsontext.WithIndent("  ")); err != nil {
			return "", err
		}
		content.WriteByte('\n')
	case ".md", ".markdown", ".txt":
		fmt.Fprintf(&content, "# %s\n", heading(title))
		for _, turn := range turns {
			fmt.Fprintf(&content, "\n## %s\n\n%s\n", heading(turn.Role), strings.TrimRight(turn.Text, "\r\n"))
		}
	default:
		return "", errors.New("the path must end in .md or .json, which picks the format")
	}
	return s.files.Write(ctx, path, content.String(), files.WriteOptions{})
}

// A savedConversation is the content of a conversation's JSON file.
type savedConversation struct {
	Version  int       `json:"version"`
	Title    string    `json:"title"`
	Saved    time.Time `json:"saved"`
	Messages []Turn    `json:"messages"`
}
