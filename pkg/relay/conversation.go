package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A Conversation is a chat to be saved at a path. Its JSON goes from one side to the other.
type Conversation struct {
	Path  string `json:"path"`
	Title string `json:"title,omitempty"`
	Turns []Turn `json:"messages"`
}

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

// checkConversation returns the place of a conversation's file, or why it cannot be saved.
func (s *Service) checkConversation(c Conversation) (policy.Place, error) {
	if !slices.Contains([]string{".json", ".md", ".markdown", ".txt"}, strings.ToLower(filepath.Ext(c.Path))) {
		return policy.Place{}, errors.New("the path must end in .md or .json, which picks the format")
	}
	place, err := s.policy.Resolve(c.Path, policy.Write|policy.AsNamed)
	if err == nil && len(c.Turns) == 0 {
		err = errors.New("give the conversation's messages")
	}
	return place, err
}

// SaveConversation writes a conversation as JSON or as Markdown, by the path's extension. It can be undone like any
// other write.
func (s *Service) SaveConversation(ctx context.Context, c Conversation) (string, error) {
	if _, err := s.checkConversation(c); err != nil {
		return "", err
	}
	title := cmp.Or(strings.TrimSpace(c.Title), "Conversation")
	var content strings.Builder
	if strings.EqualFold(filepath.Ext(c.Path), ".json") {
		saved := savedConversation{Version: 1, Title: title, Saved: time.Now().Truncate(time.Second), Messages: c.Turns}
		if err := json.MarshalWrite(&content, saved, jsontext.WithIndent("  ")); err != nil {
			return "", err
		}
		content.WriteByte('\n')
	} else {
		fmt.Fprintf(&content, "# %s\n", heading(title))
		for _, turn := range c.Turns {
			fmt.Fprintf(&content, "\n## %s\n\n%s\n", heading(turn.Role), strings.TrimRight(turn.Text, "\r\n"))
		}
	}
	return s.files.Write(ctx, c.Path, content.String(), files.WriteOptions{})
}

// A savedConversation is the content of a conversation's JSON file.
type savedConversation struct {
	Version  int       `json:"version"`
	Title    string    `json:"title"`
	Saved    time.Time `json:"saved"`
	Messages []Turn    `json:"messages"`
}
