package doctor

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
)

func TestOnMacOSAFolderPrivacyDenialIsExplained(t *testing.T) {
	w := testkit.NewWorld(t)
	w.Write(filepath.Join(w.Home, "Applications/Claude.app/Contents/Info.plist"),
		"<key>CFBundleShortVersionString</key>\n\t<string>1.2.3</string>")
	w.Write(filepath.Join(w.Home, "Library/Logs/Claude/mcp-server-notes.log"),
		"can't open file '/Users/you/Documents/a.py': [Errno 1] Operation not permitted\n")
	w.Write(filepath.Join(w.Home, "Library/Logs/Claude/mcp-server-fine.log"), "kill: operation not permitted\n")
	var s Section
	examineDesktop(t.Context(),
		clients.Machine{System: "darwin", Home: w.Home, Roaming: filepath.Join(w.Home, "Library/Application Support")},
		&s)
	testkit.Contains(t, fmt.Sprint(s.Items), "1.2.3, not running", "warning folder-privacy mcp-server-notes.log",
		"Full Disk Access")
	testkit.Omits(t, fmt.Sprint(s.Items), "mcp-server-fine")
}

func TestOnWindowsTheNewestVersionIsNamed(t *testing.T) {
	w := testkit.NewWorld(t)
	w.Write("AnthropicClaude/app-0.9.3/a", "")
	w.Write("AnthropicClaude/app-0.14.1/a", "")
	m := clients.Machine{System: "windows", Local: w.Dir}
	testkit.Equal(t, desktopVersion(t.Context(), m, ""), "0.14.1")
	testkit.Equal(t,
		desktopVersion(t.Context(), m, `C:\Program Files\WindowsApps\Claude_2.16.0.0_x64__abc\app\Claude.exe`),
		"2.16.0.0")
}
