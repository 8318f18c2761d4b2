package relay

import (
	"context"
	"errors"
	"net/url"
	"os"
	"runtime"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// maxLink is the longest link whose prompt Desktop does not cut, and maxWindowsLink the longest that Windows passes on.
const maxLink, maxWindowsLink = 14_000, 2000

// newChatLink returns the link that opens a new chat in Desktop, with a prompt filled in unless that is empty.
func newChatLink(prompt string) string {
	const link = "claude://claude.ai/new"
	if prompt == "" {
		return link
	}
	return link + "?q=" + strings.ReplaceAll(url.QueryEscape(prompt), "+", "%20")
}

// openLink opens a link to Desktop, unless it would be cut on the way.
func (s *Service) openLink(ctx context.Context, link string) error {
	goesToWindows := runtime.GOOS == "windows" || os.Getenv("WSL_DISTRO_NAME") != ""
	if len(link) > maxLink || (goesToWindows && len(link) > maxWindowsLink) {
		return errors.New("the prompt is too long for one")
	}
	return sandbox.OpenLink(ctx, s.policy, link)
}
