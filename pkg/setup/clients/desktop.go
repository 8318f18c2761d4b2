package clients

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

const (
	desktopConfigName = "claude_desktop_config.json"
	// Desktop keeps a second set of files for its third-party model mode.
	desktopFolder, thirdPartyFolder = "Claude", "Claude-3p"
)

// A Machine is where Claude Desktop is looked for.
type Machine struct {
	System string // as runtime.GOOS
	Home   string
	// Roaming and Local are %APPDATA% and %LOCALAPPDATA% on Windows. Roaming is
	// the folder of apps' settings elsewhere too.
	Roaming, Local string
	// Distro is set if this is the Windows around that WSL distribution, from which it is seen.
	Distro string
}

// ThisMachine describes the machine that Drawbridge runs on.
func ThisMachine() Machine {
	home, _ := os.UserHomeDir()
	settings, _ := os.UserConfigDir()
	return Machine{System: runtime.GOOS, Home: home, Roaming: settings, Local: os.Getenv("LOCALAPPDATA")}
}

// DesktopConfigs gives the config files that Claude Desktop reads, whether they
// exist yet or not. There is none if Desktop is not installed.
func (m Machine) DesktopConfigs() []string {
	var configs []string
	for _, name := range []string{desktopFolder, thirdPartyFolder} {
		// The Store's package sees its own copy of a file first, and the classic one if it has none.
		candidates := m.candidates(name)
		if i := slices.IndexFunc(candidates, exists); i >= 0 {
			configs = append(configs, candidates[i])
		} else if i := slices.IndexFunc(candidates, func(config string) bool { return exists(filepath.Dir(config)) }); i >= 0 {
			configs = append(configs, candidates[i])
		}
	}
	if len(configs) == 0 && m.installedButNeverRun() {
		return m.candidates(desktopFolder)[:1]
	}
	return configs
}

// AllDesktopConfigs gives every config file that exists, read or not.
func (m Machine) AllDesktopConfigs() []string {
	all := slices.Concat(m.candidates(desktopFolder), m.candidates(thirdPartyFolder))
	return slices.DeleteFunc(all, func(config string) bool { return !exists(config) })
}

// UsualDesktopConfig is where the config would be.
func (m Machine) UsualDesktopConfig() string { return m.candidates(desktopFolder)[0] }

// candidates gives the places for one of Desktop's folders, the preferred first.
func (m Machine) candidates(name string) []string {
	var folders []string
	for _, pkg := range m.packages() {
		folders = append(folders, filepath.Join(pkg, "LocalCache", "Roaming"))
	}
	if m.System == "windows" && name == thirdPartyFolder {
		folders = append(folders, m.Local)
	}
	folders = append(folders, cmp.Or(m.Roaming, filepath.Join(m.Home, ".config")))
	for i, folder := range folders {
		folders[i] = filepath.Join(folder, name, desktopConfigName)
	}
	return folders
}

// packages gives the data folders of Desktop's MSIX packages.
func (m Machine) packages() (found []string) {
	if m.System != "windows" {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Join(m.Local, "Packages"))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "Claude_") {
			found = append(found, filepath.Join(m.Local, "Packages", entry.Name()))
		}
	}
	return found
}

func (m Machine) installedButNeverRun() bool {
	switch m.System {
	case "windows":
		return len(m.packages()) > 0 || exists(filepath.Join(m.Local, "AnthropicClaude"))
	case "darwin":
		return exists("/Applications/Claude.app") || exists(filepath.Join(m.Home, "Applications", "Claude.app"))
	}
	return false
}

// HowToQuitDesktop tells how to end Desktop, which closing its window does not.
func (m Machine) HowToQuitDesktop() string {
	if m.System == "darwin" {
		return "press Cmd+Q, or choose Quit Claude in its menu"
	}
	return "right-click its icon in the system tray and choose Quit"
}

// RunningDesktop gives the program of Claude Desktop's process, if it has one.
func RunningDesktop(ctx context.Context) string {
	processes, _ := process.ProcessesWithContext(ctx)
	for _, p := range processes {
		if program, err := p.ExeWithContext(ctx); err == nil && isDesktop(program) {
			return program
		}
	}
	return ""
}

// ClaudeCodeFolders are PATH's, and those in which its installers put it.
func (m Machine) ClaudeCodeFolders() []string {
	return append(
		filepath.SplitList(os.Getenv("PATH")),
		filepath.Join(m.Home, ".local", "bin"),
		filepath.Join(m.Home, ".claude", "local"),
	)
}

// ClaudeCodes gives each of its programs in those folders.
func (m Machine) ClaudeCodes() (programs []string) {
	for _, folder := range m.ClaudeCodeFolders() {
		if found := FindOn(folder, "claude"); found != "" && IsClaudeCode(found) {
			programs = append(programs, found)
		}
	}
	return programs
}

// ClaudeCode gives the first, or "".
func (m Machine) ClaudeCode() string { return cmp.Or(m.ClaudeCodes()...) }

// IsClaudeCode tells it from Desktop, which can answer to the same name.
func IsClaudeCode(program string) bool {
	return !isDesktop(policy.RealPath(program)) &&
		!strings.EqualFold(filepath.Base(filepath.Dir(program)), "WindowsApps")
}

// isDesktop goes by the folder, since Claude Code's program has the same name.
func isDesktop(program string) bool {
	program = strings.ToLower(strings.ReplaceAll(program, `\`, "/"))
	marks := []string{
		"/claude.app/contents/macos/claude/",
		"/anthropicclaude/",
		"/windowsapps/claude_",
		"/claude-desktop/",
	}
	return !strings.Contains(program, "/claude-code/") &&
		slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(program+"/", mark) })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
