package sandbox

import (
	"context"
	"errors"
	"os"
	"runtime"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// DesktopVariables are what a program needs of the environment to reach the person's screen, and their choice of apps.
var DesktopVariables = []string{
	"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS",
	"XDG_RUNTIME_DIR", "XDG_CURRENT_DESKTOP", "XDG_DATA_DIRS", "WSL_INTEROP",
}

// OpenLink hands a link to the system, with no shell between. Other programs can see it on a command line.
func OpenLink(ctx context.Context, p *policy.Policy, link string) error {
	if !policy.MayUseDesktop() {
		return errors.New("a test opens none")
	}
	cmd, err := OwnCommand(context.WithoutCancel(ctx), p, openerArgv(link), DesktopVariables...)
	if err != nil {
		return err
	}
	Isolate(cmd)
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
		opener, _ := policy.FullPath("C:/Windows/System32/rundll32.exe") // Without that drive, it is not found.
		return []string{opener, "url.dll,FileProtocolHandler", link}
	}
	return []string{"xdg-open", link}
}
