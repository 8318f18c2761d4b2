package approval

import (
	"context"
	"os"

	"golang.org/x/sys/windows"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// showDialog asks in a message box. It asks a second time for Always, since a message box has only stock buttons.
func showDialog(_ context.Context, _ *policy.Policy, text string, kind dialogKind) Answer {
	const yes, no = 6, 7
	var session uint32
	err := windows.ProcessIdToSessionId(uint32(os.Getpid()), &session)
	if err != nil || session == 0 { // a service's session has no screen
		return Waiting
	}
	ask := func(question string) int32 {
		const style = windows.MB_YESNO | windows.MB_DEFBUTTON2 | windows.MB_ICONWARNING |
			windows.MB_TOPMOST | windows.MB_SETFOREGROUND
		button, _ := windows.MessageBox(0, windows.StringToUTF16Ptr(text+"\n\n"+question),
			windows.StringToUTF16Ptr(dialogTitle), style)
		return button
	}
	if kind == offersConsole {
		if ask("Open the console?") == yes {
			return inConsole
		}
		return Waiting
	}
	button := ask("Allow it?")
	switch {
	case button == no:
		return Denied
	case button != yes:
		return Waiting
	case kind == offersAlways && ask("Always? No allows it this once.") == yes:
		return Always
	}
	return Once
}
