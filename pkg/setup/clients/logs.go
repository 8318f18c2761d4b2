package clients

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// DesktopLogs gives the logs of Desktop's MCP servers.
func (m Machine) DesktopLogs() (logs []string) {
	folders := []string{filepath.Join(m.Home, "Library", "Logs", desktopFolder)}
	for _, config := range slices.Concat(m.candidates(desktopFolder), m.candidates(thirdPartyFolder)) {
		folders = append(folders, filepath.Join(filepath.Dir(config), "logs"))
	}
	for _, pkg := range m.packages() {
		folders = append(folders, filepath.Join(pkg, "LocalCache", "Local", desktopFolder, "logs"))
	}
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), "mcp") && strings.HasSuffix(entry.Name(), ".log") {
				logs = append(logs, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return logs
}

// LinesFrom gives a log's lines from an offset on, or the last of them that fit a size, and where they end.
// With mayGrow, a last line that has no ending is left for later.
func LinesFrom(path string, from, size int64, mayGrow bool) (lines string, end int64) {
	file, err := os.Open(path)
	if err != nil {
		return "", from
	}
	defer file.Close()
	end, _ = file.Seek(0, io.SeekEnd)
	start := max(end-size, from)
	data, _ := io.ReadAll(io.NewSectionReader(file, start, max(end-start, 0)))
	if lines = string(data); mayGrow {
		lines = lines[:strings.LastIndexByte(lines, '\n')+1]
	}
	if end = start + int64(len(lines)); start > from {
		_, lines, _ = strings.Cut(lines, "\n")
	}
	return strings.TrimPrefix(lines, "\uFEFF"), end
}

var (
	loggedPath = lazy.Regexp(`(?m)^\s+paths: \[\s*((?:'[^'\n]*',\s*)+)`)
	quoted     = lazy.Regexp(`'([^']*)'`)
)

// desktopPath gives the PATH that Desktop last logged, or else the least that it has.
func (m Machine) desktopPath() string {
	if runtime.GOOS == "windows" { // there every program gets the same
		return os.Getenv("PATH")
	}
	folders, newest := []string{
		"/usr/local/bin",
		"/opt/homebrew/bin",
		"/usr/bin",
		"/bin",
		"/usr/sbin",
		"/sbin",
	}, time.Time{}
	for _, log := range m.DesktopLogs() {
		lines, _ := LinesFrom(log, 0, 1<<20, false)
		if info, err := os.Stat(
			log,
		); err == nil && info.ModTime().After(newest) &&
			strings.Contains(lines, "paths: [") {
			for _, list := range loggedPath().FindAllStringSubmatch(lines, -1) {
				folders, newest = nil, info.ModTime()
				for _, folder := range quoted().FindAllStringSubmatch(list[1], -1) {
					folders = append(folders, folder[1])
				}
			}
		}
	}
	return strings.Join(folders, ":")
}
