package doctor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// examineDesktop reports Claude Desktop's version and state, which config files it reads, and what its logs show.
func examineDesktop(ctx context.Context, m clients.Machine, s *Section) {
	configs := m.DesktopConfigs()
	if len(configs) == 0 {
		s.add("", note("absent", "it is not installed"))
		return
	}
	running := clients.RunningDesktop(ctx)
	state := "not running"
	if m.Distro != "" {
		state = "on Windows"
	} else if running != "" {
		state = "running, so a changed config needs a full quit: " + m.HowToQuitDesktop()
	}
	s.add("version", okay("version", cmp.Or(desktopVersion(ctx, m, running), "unknown")+", "+state))
	for _, path := range configs {
		s.add("reads", okay("config", path))
		if settings := filepath.Join(filepath.Dir(path), "developer_settings.json"); ondisk.Exists(settings) {
			s.add(filepath.Base(settings), developerSettingsFinding(settings))
		}
	}
	for _, path := range m.AllDesktopConfigs() {
		if !slices.Contains(configs, path) {
			s.add("does not read", note("config", path+", though Edit Config may open it"))
		}
	}
	examineDesktopLogs(m, s)
}

// developerSettingsFinding says whether Desktop can read its developer settings, and whether they turn the tools on.
func developerSettingsFinding(path string) Item {
	const code = "developer-settings"
	settings, err := clients.LoadConfig(clients.PlaceAt(clients.Desktop, path))
	switch {
	case err != nil:
		return fault(code, errors.Unwrap(err).Error(), "correct or remove "+path)
	case settings.Encoding != textfile.UTF8:
		return fault(code, "it has a byte order mark, or is not UTF-8", "save "+path+" as UTF-8 with no BOM")
	case settings.Whole().Get("allowDevTools").Bool():
		return okay(code, "developer tools are on")
	}
	return okay(code, "developer tools are off")
}

// examineDesktopLogs says where Desktop's logs are, and on macOS which servers were lately kept from a folder.
func examineDesktopLogs(m clients.Machine, s *Section) {
	const recentBytes = 16 << 10
	var folders []string
	for _, log := range m.DesktopLogs() {
		folders = append(folders, filepath.Dir(log))
		if m.System != "darwin" {
			continue
		}
		if lines, _ := clients.ReadLogFrom(log, 0, recentBytes, false); policy.IsPrivacyDenial(lines) {
			item := warning(
				"folder-privacy",
				"macOS has lately kept this server from a folder",
				policy.PrivacyAdvice("the server's own program"),
			)
			s.add(filepath.Base(log), item)
		}
	}
	s.add("logs", okay("logs", cmp.Or(strings.Join(slices.Compact(folders), ", "), "none yet")))
}

// versionMark finds Desktop's version. It has one group for each kind of source, of which only one matches.
var versionMark = lazy.Regexp(
	`CFBundleShortVersionString</key>\s*<string>([\d.]+)` + // macOS's Info.plist
		`|(?i:Claude_|app-)(\d+\.[\d.]+)` + // the name of a package or a folder on Windows
		`|(?m:^Package: claude-desktop\n(?:.+\n)*?Version: (\S+))`) // dpkg's record

// desktopVersion returns Claude Desktop's version, or "" if it cannot be told. running is the path of its running
// program, or "". Desktop's own config.json is left unread, since it holds its tokens.
func desktopVersion(ctx context.Context, m clients.Machine, running string) string {
	sources := []string{running}
	switch {
	case m.System == "darwin":
		const plist = "/Applications/Claude.app/Contents/Info.plist"
		sources = append(sources, readText(filepath.Join(m.Home, plist)), readText(plist))
	case m.System == "linux":
		sources = append(sources, desktopDpkgRecord())
	case m.System == "windows" && running == "":
		sources = append(sources, windowsInstallations(ctx, m)...)
	}
	for _, source := range sources {
		if found := versionMark().FindStringSubmatch(source); found != nil {
			return strings.Join(found[1:], "")
		}
	}
	return ""
}

// readText returns a file's content, or "" if it cannot be read.
func readText(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// desktopDpkgRecord returns the start of dpkg's record of Desktop, or "".
func desktopDpkgRecord() string {
	const heading, maxBytes = "Package: claude-desktop\n", 2000
	_, rest, found := strings.Cut(readText("/var/lib/dpkg/status"), heading)
	if !found {
		return ""
	}
	return heading + rest[:min(len(rest), maxBytes)]
}

// windowsInstallations returns the name of Desktop's Store package, and then those of the classic installer's folders,
// newest first.
func windowsInstallations(ctx context.Context, m clients.Machine) []string {
	names := clients.Ask(ctx, "powershell.exe", "-NoProfile", "-Command", "(Get-AppxPackage Claude).PackageFullName")
	entries, _ := os.ReadDir(filepath.Join(m.Local, "AnthropicClaude"))
	// The longer name comes first, so that app-0.14.1 counts as newer than app-0.9.3.
	slices.SortFunc(entries, func(a, b os.DirEntry) int {
		return cmp.Or(len(b.Name())-len(a.Name()), strings.Compare(b.Name(), a.Name()))
	})
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
