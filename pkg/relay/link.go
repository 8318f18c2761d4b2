package relay

import (
	"context"
	"errors"
	"net/url"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy"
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

// openLink hands a link to the system, with no shell between.
func (s *Service) openLink(ctx context.Context, link string) error {
	goesToWindows := runtime.GOOS == "windows" || os.Getenv("WSL_DISTRO_NAME") != ""
	if len(link) > maxLink || (goesToWindows && len(link) > maxWindowsLink) {
		return errors.New("the prompt is too long for one")
	}
	if !policy.MayUseDesktop() {
		return errors.New("a test opens none")
	}
	desktopVariables := []string{
		"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS",
		"XDG_RUNTIME_DIR", "XDG_CURRENT_DESKTOP", "XDG_DATA_DIRS", "WSL_INTEROP",
	}
	cmd, err := sandbox.OwnCommand(context.WithoutCancel(ctx), s.policy, openerArgv(link), desktopVariables...)
	if err != nil {
		return err
	}
	sandbox.Isolate(cmd)
	ended := make(chan error, 1)
	go func() { ended <- cmd.Run() }()
	select {
	case err := <-ended:
		return err
	case <-time.After(3 * time.Second): // xdg-open lasts as long as an app that it starts.
		return nil
	}
}

// openerArgv returns the command that opens a link on this system. Under WSL, Windows opens it.
func openerArgv(link string) []string {
	switch {
	case runtime.GOOS == "darwin":
		return []string{"/usr/bin/open", link}
	case runtime.GOOS == "windows":
		return []string{os.Getenv("SYSTEMROOT") + `\System32\rundll32.exe`, "url.dll,FileProtocolHandler", link}
	case os.Getenv("WSL_DISTRO_NAME") != "":
		return []string{localPath("C:/Windows/System32/rundll32.exe"), "url.dll,FileProtocolHandler", link}
	}
	return []string{"xdg-open", link}
}
