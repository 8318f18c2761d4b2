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
)

// A Turn is one message of a conversation.
type Turn struct {
	Role string `json:"role"`
	Text string `json:"text"`
}

var markdownText = strings.NewReplacer(`\`, `\\`, "<", `\<`, "[", `\[`, "*", `\*`, "_", `\_`, "`", "\\`", "#", `\#`)

func heading(words string) string {
	return markdownText.Replace(strings.Join(strings.Fields(words), " "))
}

// SaveConversation writes JSON or Markdown, by the extension. It can be undone like any write.
func (s *Service) SaveConversation(ctx context.Context, path, title string, turns []Turn) (string, error) {
	title = cmp.Or(strings.TrimSpace(title), "Conversation")
	var content strings.Builder
	switch strings.ToLower(filepath.Ext(path)) {
	case ".json":
		err := json.MarshalWrite(&content, struct {
			Version  int       `json:"version"`
			Title    string    `json:"title"`
			Saved    time.Time `json:"saved"`
			Messages []Turn    `json:"messages"`
		}{1, title, time.Now().Truncate(time.Second), turns}, jsontext.WithIndent("  "))
		if err != nil {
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
	return s.files.Write(ctx, path, content.String(), false)
}
