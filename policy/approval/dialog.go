package approval

import (
	"context"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const dialogTitle = "Drawbridge"

// A dialogKind says which answers a dialog offers beside Denied.
type dialogKind int

const (
	offersOnce dialogKind = iota
	offersAlways
	// offersConsole has a button that opens the console, whose Answer is inConsole.
	offersConsole
)

// inConsole says that the person wants to see the request in the console. It is never recorded.
const inConsole Answer = "console"

// dialog asks in a dialog. For a request that a dialog would cut off, it offers the console, and waits until ctx ends.
func (s *Store) dialog(ctx context.Context, r Record) Answer {
	const maxBytes, maxLines = 1500, 25
	text := r.Text()
	switch {
	case !policy.MayUseDesktop():
		return Waiting
	case len(text) > maxBytes || strings.Count(text, "\n") > maxLines:
		return s.offerConsole(ctx, r)
	case r.OffersAlways():
		return showDialog(ctx, s.policy, text, offersAlways)
	}
	return showDialog(ctx, s.policy, text, offersOnce)
}

// offerConsole returns Denied or Waiting. It shows no dialog where the command line is not installed.
func (s *Store) offerConsole(ctx context.Context, r Record) Answer {
	program, err := sandbox.FindHelper(s.policy, catalog.CommandLine)
	if err != nil {
		return Waiting
	}
	text := "This " + r.Kind + " needs your approval, and is too long to show here. The console shows all of it."
	switch showDialog(ctx, s.policy, text, offersConsole) { //nolint:exhaustive // No yes counts for what was not shown.
	case inConsole:
	case Denied:
		return Denied
	default:
		return Waiting
	}
	// The console outlives this question, and ends by itself when its page has long been closed.
	argv := []string{program, "console", "--page=requests"}
	cmd, err := sandbox.OwnCommand(context.WithoutCancel(ctx), s.policy, argv, sandbox.DesktopVariables...)
	if err != nil {
		return Waiting
	}
	cmd.Env = append(cmd.Env, "DRAWBRIDGE_HOME="+s.policy.Home)
	sandbox.Isolate(cmd)
	ctx, stop := context.WithCancel(ctx)
	go func() {
		defer stop()
		_ = cmd.Run() // The request then waits as it would with no dialog.
	}()
	<-ctx.Done()
	return Waiting
}
