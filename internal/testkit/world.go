// Package testkit gives tests a small world of folders, and the outside programs that they need.
package testkit

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// A World is a home folder, a project folder and a neighbour of it, all temporary.
type World struct {
	T                  testing.TB
	Home, Dir, Outside string
	// StoreURL is where its tasks and memory are, or "" for the state folder.
	StoreURL string
}

// NewWorld makes the three folders. Outside's name starts with Dir's, which a careless prefix check would let in.
func NewWorld(t testing.TB) *World {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	Check(t, err)
	w := &World{
		T: t, Home: filepath.Join(top, "home"), Dir: filepath.Join(top, "project"),
		Outside: filepath.Join(top, "project-next-door"), StoreURL: NewStoreURL(t),
	}
	for _, folder := range []string{w.Home, w.Dir, w.Outside} {
		Check(t, os.Mkdir(folder, 0o755))
	}
	return w
}

// State is DRAWBRIDGE_HOME.
func (w *World) State() string { return filepath.Join(w.Home, ".drawbridge") }

// Env is an environment with this world's home, and as thin as the one that Claude Desktop gives.
func (w *World) Env() []string {
	return []string{
		"HOME=" + w.Home,
		"USERPROFILE=" + w.Home,
		"PATH=" + os.Getenv("PATH"),
		"SYSTEMROOT=" + os.Getenv("SYSTEMROOT"),
		"TEMP=" + os.Getenv("TEMP"),
		"DRAWBRIDGE_UNDER_TEST=1",
		"APPDATA=" + filepath.Join(w.Home, "AppData", "Roaming"),
		"LOCALAPPDATA=" + filepath.Join(w.Home, "AppData", "Local"),
		"XDG_CONFIG_HOME=",
		"DRAWBRIDGE_HOME=",
		"STORE_URL=" + w.StoreURL,
		"GORACE=atexit_sleep_ms=0",
		"GOCOVERDIR=" + coverageFolder(),
	}
}

// Enter gives the test's own process this world's environment.
func (w *World) Enter() {
	for _, variable := range w.Env() {
		name, value, _ := strings.Cut(variable, "=")
		w.T.Setenv(name, value)
	}
}

// Path takes a relative path from Dir.
func (w *World) Path(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(w.Dir, path)
}

// Write makes a file and its folders, and returns its path.
func (w *World) Write(path, content string) string {
	w.T.Helper()
	Check(w.T, os.MkdirAll(filepath.Dir(w.Path(path)), 0o755))
	Check(w.T, os.WriteFile(w.Path(path), []byte(content), 0o644))
	return w.Path(path)
}

// Link makes a symbolic link at path.
func (w *World) Link(path, target string) {
	w.T.Helper()
	Check(w.T, os.MkdirAll(filepath.Dir(w.Path(path)), 0o755))
	err := os.Symlink(target, w.Path(path))
	if _, missing := os.Lstat(w.Path(path)); missing != nil && runtime.GOOS == "windows" {
		w.T.Skip("this test needs symbolic links, which Wine lacks and Windows keeps for developer mode")
	}
	Check(w.T, err)
}

// Read returns a file's content.
func (w *World) Read(path string) string {
	w.T.Helper()
	data, err := os.ReadFile(w.Path(path))
	Check(w.T, err)
	return string(data)
}

// Holds fails the test unless a file has this content.
func (w *World) Holds(path, want string) {
	w.T.Helper()
	if got := w.Read(path); got != want {
		w.T.Fatalf("%s holds %.300q, want %.300q", path, got, want)
	}
}

// Lacks fails the test if something is at path.
func (w *World) Lacks(path string) {
	w.T.Helper()
	if _, err := os.Lstat(w.Path(path)); err == nil {
		w.T.Fatalf("%s exists", path)
	}
}

// A Snapshot is the mode and content of everything in a folder.
type Snapshot map[string]string

// Snapshot records a folder.
func (w *World) Snapshot(path string) Snapshot {
	w.T.Helper()
	top, snapshot := w.Path(path), Snapshot{}
	Check(w.T, filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			content = w.Read(path)
		}
		snapshot[path[len(top):]] = fmt.Sprintf("%v %s", info.Mode(), content)
		return nil
	}))
	return snapshot
}

// Diff returns a line for each difference from want.
func (s Snapshot) Diff(want Snapshot) (differences string) {
	all := maps.Clone(s)
	maps.Copy(all, want)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if s[path] != want[path] {
			differences += fmt.Sprintf("\n%s is %.120q, want %.120q", path, s[path], want[path])
		}
	}
	return differences
}

// Matches fails the test unless a folder is as in the snapshot.
func (w *World) Matches(path string, want Snapshot) {
	w.T.Helper()
	if differences := w.Snapshot(path).Diff(want); differences != "" {
		w.T.Fatalf("%s differs:%s", path, differences)
	}
}

// FileName returns a name as this system can have it. On Windows, a hyphen stands for each forbidden character.
func FileName(name string) string {
	return strings.Map(func(r rune) rune {
		if runtime.GOOS == "windows" && (r < ' ' || strings.ContainsRune(`<>:"|?*`, r)) {
			return '-'
		}
		return r
	}, name)
}
