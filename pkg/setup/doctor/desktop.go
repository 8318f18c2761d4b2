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
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

var privacyDenial = lazy.Regexp(
	`(?i)(?:operation not permitted|EPERM).*(?:/Desktop|/Documents|/Downloads|/Volumes/|Mobile Documents|CloudStorage)|` +
		`(?:/Desktop|/Documents|/Downloads|/Volumes/|Mobile Documents|CloudStorage).*operation not permitted`,
)

const privacyFix = "macOS guards Desktop, Documents, Downloads, iCloud and other drives for each app apart, whatever the files' modes. Allow Claude " +
	"(and for doctor, your terminal) under System Settings, Privacy & Security, Files & Folders, or move the files elsewhere"

func examineDesktop(ctx context.Context, m clients.Machine, s *Section) {
	read := m.DesktopConfigs()
	if len(read) == 0 {
		s.add(Note, "absent", "", "it is not installed")
		return
	}
	running, state := clients.RunningDesktop(ctx), "not running"
	if m.Distro != "" {
		state = "on Windows"
	} else if running != "" {
		state = "running, so a changed config needs a full quit: " + m.HowToQuitDesktop()
	}
	s.add(OK, "version", "version", "%s, %s", cmp.Or(desktopVersion(ctx, m, running), "unknown"), state)
	for _, path := range read {
		s.add(OK, "config", "reads", "%s", path)
		checkDeveloperSettings(filepath.Join(filepath.Dir(path), "developer_settings.json"), s)
	}
	for _, path := range m.AllDesktopConfigs() {
		if !slices.Contains(read, path) {
			s.add(Note, "config", "does not read", "%s, though Edit Config may open it", path)
		}
	}
	var folders []string
	for _, log := range m.DesktopLogs() {
		folders = append(folders, filepath.Dir(log))
		if lines, _ := clients.LinesFrom(
			log,
			0,
			16<<10,
			false,
		); m.System == "darwin" &&
			privacyDenial().MatchString(lines) {
			s.about(
				filepath.Base(log),
				warning("folder-privacy", "macOS has lately kept this server from a folder", privacyFix),
			)
		}
	}
	s.add(OK, "logs", "logs", "%s", cmp.Or(strings.Join(slices.Compact(folders), ", "), "none yet"))
}

func checkDeveloperSettings(path string, s *Section) {
	if !exists(path) {
		return
	}
	switch settings, err := clients.LoadConfig(clients.PlaceAt(clients.Desktop, path)); {
	case err != nil:
		s.about(filepath.Base(path), fault("developer-settings", errors.Unwrap(err).Error(), "correct or remove "+path))
	case settings.Encoding != textfile.UTF8:
		s.about(
			filepath.Base(path),
			fault(
				"developer-settings",
				"it has a byte order mark, or is not UTF-8",
				"save "+path+" as UTF-8 with no BOM",
			),
		)
	default:
		s.add(
			OK,
			"developer-settings",
			filepath.Base(path),
			"developer tools are %s",
			map[bool]string{true: "on", false: "off"}[settings.Whole().Get("allowDevTools").Bool()],
		)
	}
}

var versionMarks = lazy.Regexp(
	`CFBundleShortVersionString</key>\s*<string>([\d.]+)|(?i:Claude_|app-)(\d+\.[\d.]+)|(?m:^Package: claude-desktop\n(?:.+\n)*?Version: (\S+))`,
)

// desktopVersion leaves Desktop's own config.json alone, which holds its tokens.
func desktopVersion(ctx context.Context, m clients.Machine, running string) string {
	places := []string{running}
	files := map[string][]string{
		"darwin": {
			filepath.Join(m.Home, "Applications/Claude.app/Contents/Info.plist"),
			"/Applications/Claude.app/Contents/Info.plist",
		},
		"linux": {"/var/lib/dpkg/status"},
	}
	for _, path := range files[m.System] {
		data, _ := os.ReadFile(path)
		if _, rest, found := strings.Cut(string(data), "Package: claude-desktop\n"); found {
			places = append(places, "Package: claude-desktop\n"+rest[:min(len(rest), 2000)])
		} else if m.System == "darwin" {
			places = append(places, string(data))
		}
	}
	if m.System == "windows" && running == "" {
		places = append(
			places,
			clients.Ask(ctx, "powershell.exe", "-NoProfile", "-Command", "(Get-AppxPackage Claude).PackageFullName")...)
		entries, _ := os.ReadDir(filepath.Join(m.Local, "AnthropicClaude"))
		slices.SortFunc(entries, func(a, b os.DirEntry) int {
			return cmp.Or(len(b.Name())-len(a.Name()), strings.Compare(b.Name(), a.Name()))
		})
		for _, entry := range entries {
			places = append(places, entry.Name())
		}
	}
	for _, place := range places {
		if found := versionMarks().FindStringSubmatch(place); found != nil {
			return strings.Join(found[1:], "")
		}
	}
	return ""
}
