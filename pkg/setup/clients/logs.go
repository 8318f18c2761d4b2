package clients

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// DesktopLogs returns the paths of the logs that Desktop keeps of its MCP servers.
func (m Machine) DesktopLogs() (logs []string) {
	folders := []string{filepath.Join(m.Home, "Library", "Logs", desktopFolder)}
	if m.Local != "" {
		folders = append(folders, filepath.Join(m.Local, desktopFolder, "logs"))
	}
	for _, config := range m.allCandidates() {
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

// ReadLogFrom returns a log's lines from an offset on, and the offset at which they end. If they take more than size
// bytes, it returns only the last whole lines that fit. With mayGrow, a last line that has no ending is left for a
// later call. A log that cannot be read has no lines.
func ReadLogFrom(path string, from, size int64, mayGrow bool) (lines string, end int64) {
	file, err := os.Open(path)
	if err != nil {
		return "", from
	}
	defer file.Close()
	fileSize, _ := file.Seek(0, io.SeekEnd)
	start := max(fileSize-size, from)
	data, _ := io.ReadAll(io.NewSectionReader(file, start, max(fileSize-start, 0)))
	lines = string(data)
	if mayGrow {
		lines = lines[:strings.LastIndexByte(lines, '\n')+1]
	}
	end = start + int64(len(lines))
	if start > from { // The first line has lost its start.
		_, lines, _ = strings.Cut(lines, "\n")
	}
	return strings.TrimPrefix(lines, "\uFEFF"), end
}

// minimalDesktopPath is the PATH that Desktop has on macOS and Linux if it finds no other folders.
const minimalDesktopPath = "/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin:/usr/sbin:/sbin"

// desktopPath returns the PATH that Desktop gives its servers: the one that it last logged, or else the minimal one.
func (m Machine) desktopPath() string {
	const maxLogBytes = 1 << 20
	if runtime.GOOS == "windows" { // There, every program gets the same PATH.
		return os.Getenv("PATH")
	}
	path := minimalDesktopPath
	var newest time.Time
	for _, log := range m.DesktopLogs() {
		info, err := os.Stat(log)
		if err != nil || !info.ModTime().After(newest) {
			continue
		}
		lines, _ := ReadLogFrom(log, 0, maxLogBytes, false)
		if folders := lastLoggedPath(lines); folders != nil {
			path = strings.Join(folders, ":")
			newest = info.ModTime()
		}
	}
	return path
}

var (
	loggedPathList = lazy.Regexp(`(?m)^\s+paths: \[\s*((?:'[^'\n]*',\s*)+)`)
	singleQuoted   = lazy.Regexp(`'([^']*)'`)
)

// lastLoggedPath returns the folders of the last PATH in the lines of one of Desktop's logs, or nil.
func lastLoggedPath(lines string) []string {
	if !strings.Contains(lines, "paths: [") { // This is much quicker than the regexp.
		return nil
	}
	lists := loggedPathList().FindAllStringSubmatch(lines, -1)
	if lists == nil {
		return nil
	}
	var folders []string
	for _, folder := range singleQuoted().FindAllStringSubmatch(lists[len(lists)-1][1], -1) {
		folders = append(folders, folder[1])
	}
	return folders
}
