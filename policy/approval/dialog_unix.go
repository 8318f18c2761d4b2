//go:build unix

package approval

import (
	"context"
	"html"
	"os"
	"runtime"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const onceButton, alwaysButton, denyButton, consoleButton = "Allow", "Always", "Deny", "Open the console"

// buttonsOf has each kind of dialog's buttons. The first is the default.
var buttonsOf = map[dialogKind][]string{
	offersOnce:    {denyButton, onceButton},
	offersAlways:  {denyButton, onceButton, alwaysButton},
	offersConsole: {consoleButton, denyButton},
}

// showDialog asks with the first dialog program that is installed. It takes the answer from the name of the button, so
// that a program which fails approves and denies nothing.
func showDialog(ctx context.Context, p *policy.Policy, text string, kind dialogKind) Answer {
	for _, argv := range dialogCommands(text, buttonsOf[kind]) {
		cmd, err := sandbox.OwnCommand(ctx, p, argv, sandbox.DesktopVariables...)
		if err != nil {
			continue
		}
		var output strings.Builder
		cmd.Stdout = &output
		_ = sandbox.RunTethered(cmd) // zenity exits with 1 for any of these buttons
		return answerOf(strings.TrimSpace(output.String()))
	}
	return Waiting
}

// dialogCommands returns the command lines that could show a dialog, best first. They keep the text out of anything
// that is read as a script or as markup.
func dialogCommands(text string, buttons []string) [][]string {
	if runtime.GOOS == "darwin" {
		const script = `button returned of (display dialog (item 1 of argv) with title "` + dialogTitle +
			`" buttons (rest of argv) default button 1 with icon caution)`
		osascript := []string{"/usr/bin/osascript", "-e", "on run argv", "-e", script, "-e", "end run", "--", text}
		return [][]string{append(osascript, buttons...)}
	}
	if os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "" {
		return nil
	}
	zenity := []string{"zenity", "--question", "--switch", "--no-markup", "--title=" + dialogTitle, "--text=" + text}
	// kdialog reads backslash escapes, and takes for HTML what looks like it.
	kdialog := []string{
		"kdialog",
		"--title",
		dialogTitle,
		"--menu",
		"<qt><pre>" + strings.ReplaceAll(html.EscapeString(text), `\`, "&#92;") + "</pre></qt>",
	}
	for _, button := range buttons {
		zenity = append(zenity, "--extra-button="+button)
		kdialog = append(kdialog, button, button)
	}
	return [][]string{zenity, kdialog}
}

// answerOf returns the answer that a button stands for, or Waiting for any other output of a dialog program.
func answerOf(button string) Answer {
	switch button {
	case onceButton:
		return Once
	case alwaysButton:
		return Always
	case consoleButton:
		return inConsole
	case denyButton:
		return Denied
	}
	return Waiting
}
