package clients

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
)

const (
	desktopConfigName = "claude_desktop_config.json"
	desktopFolder     = "Claude"
	// thirdPartyFolder holds the second set of files that Desktop keeps for its third-party model mode.
	thirdPartyFolder = "Claude-3p"
)

// DesktopConfigs returns the config files that Claude Desktop reads, whether they exist yet or not. There is none if
// Desktop is not installed.
func (m Machine) DesktopConfigs() []string {
	var configs []string
	for _, name := range []string{desktopFolder, thirdPartyFolder} {
		// The Store's package sees its own copy of a file first, and the classic one if it has none.
		candidates := m.candidates(name)
		if i := slices.IndexFunc(candidates, ondisk.Exists); i >= 0 {
			configs = append(configs, candidates[i])
		} else if i := slices.IndexFunc(candidates, folderExists); i >= 0 {
			configs = append(configs, candidates[i])
		}
	}
	if len(configs) == 0 && m.installedButNeverRun() {
		return []string{m.UsualDesktopConfig()}
	}
	return configs
}

// AllDesktopConfigs returns each of Desktop's config files that exists, whether Desktop reads it or not.
func (m Machine) AllDesktopConfigs() []string { return onlyExisting(m.allCandidates()) }

// allCandidates returns every path at which Desktop may have a config file.
func (m Machine) allCandidates() []string {
	return slices.Concat(m.candidates(desktopFolder), m.candidates(thirdPartyFolder))
}

// UsualDesktopConfig returns the path that Desktop's config would have if Desktop were installed.
func (m Machine) UsualDesktopConfig() string { return m.candidates(desktopFolder)[0] }

// candidates returns the paths that the config may have in Desktop's folder of this name, the preferred one first.
func (m Machine) candidates(name string) []string {
	var folders []string
	for _, pkg := range m.packages() {
		folders = append(folders, filepath.Join(pkg, "LocalCache", "Roaming"))
	}
	if m.System == "windows" && name == thirdPartyFolder {
		folders = append(folders, m.Local)
	}
	folders = append(folders, cmp.Or(m.Roaming, filepath.Join(m.Home, ".config")))
	configs := make([]string, len(folders))
	for i, folder := range folders {
		configs[i] = filepath.Join(folder, name, desktopConfigName)
	}
	return configs
}

// packages returns the data folders of Desktop's MSIX packages, which Windows' Store installs.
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

// installedButNeverRun looks for Desktop's program, for when there is no folder of settings yet.
func (m Machine) installedButNeverRun() bool {
	switch m.System {
	case "windows":
		return len(m.packages()) > 0 || ondisk.Exists(filepath.Join(m.Local, "AnthropicClaude"))
	case "darwin":
		return ondisk.Exists("/Applications/Claude.app") ||
			ondisk.Exists(filepath.Join(m.Home, "Applications", "Claude.app"))
	}
	return false
}

// HowToQuitDesktop returns the instruction for ending Desktop, which closing its window does not do.
func (m Machine) HowToQuitDesktop() string {
	if m.System == "darwin" {
		return "press Cmd+Q, or choose Quit Claude in its menu"
	}
	return "right-click its icon in the system tray and choose Quit"
}

// RunningDesktop returns the path of the program of a running Claude Desktop, or "" if none runs.
func RunningDesktop(ctx context.Context) string {
	processes, _ := process.ProcessesWithContext(ctx)
	for _, p := range processes {
		if program, err := p.ExeWithContext(ctx); err == nil && isDesktop(program) {
			return program
		}
	}
	return ""
}

// isDesktop reports whether a program is Claude Desktop. It goes by the folder, since Claude Code's program has the
// same name, and Desktop carries a copy of it.
func isDesktop(program string) bool {
	path := strings.ToLower(strings.ReplaceAll(program, `\`, "/"))
	if strings.Contains(path, "/claude-code/") {
		return false
	}
	marks := []string{
		"/claude.app/contents/macos/claude/",
		"/anthropicclaude/",
		"/windowsapps/claude_",
		"/claude-desktop/",
	}
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(path+"/", mark) })
}
