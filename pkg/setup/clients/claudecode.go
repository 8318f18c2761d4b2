package clients

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// ClaudeCodeFolders returns the folders in which Claude Code is looked for: those on PATH, and then those in which its
// installers put it.
func (m Machine) ClaudeCodeFolders() []string {
	folders := filepath.SplitList(os.Getenv("PATH"))
	return append(folders, filepath.Join(m.Home, ".local", "bin"), filepath.Join(m.Home, ".claude", "local"))
}

// ClaudeCodePrograms returns the path of each Claude Code program in ClaudeCodeFolders, in their order.
func (m Machine) ClaudeCodePrograms() []string {
	var programs []string
	for _, folder := range m.ClaudeCodeFolders() {
		if found := FindOn(folder, "claude"); found != "" && IsClaudeCode(found) {
			programs = append(programs, found)
		}
	}
	return programs
}

// ClaudeCode returns the path of the first Claude Code program, or "" if it is not installed.
func (m Machine) ClaudeCode() string { return cmp.Or(m.ClaudeCodePrograms()...) }

// IsClaudeCode reports whether a program named claude is Claude Code and not Desktop, which can have the same name.
func IsClaudeCode(program string) bool {
	isStoreAlias := strings.EqualFold(filepath.Base(filepath.Dir(program)), "WindowsApps")
	return !isDesktop(policy.RealPath(program)) && !isStoreAlias
}
