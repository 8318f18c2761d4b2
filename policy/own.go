package policy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
)

// This file finds Drawbridge's own programs. They are built together, and kept in one folder or on PATH.

// self returns the path of this program, or "" if the system cannot tell it.
var self = sync.OnceValue(func() string {
	path, _ := os.Executable()
	return path
})

// foldersOf returns the folders in which a program's siblings lie. There are two if its path is a link.
func foldersOf(program string) []string {
	if program == "" {
		return nil
	}
	return slices.Compact([]string{filepath.Dir(program), filepath.Dir(RealPath(program))})
}

// FindOwn returns the path of one of Drawbridge's programs, from beside this one or else from PATH.
// It passes over each path that usable rejects.
func FindOwn(name string, usable func(path string) bool) (string, error) {
	return FindBeside(self(), os.Getenv("PATH"), name, usable)
}

// FindBeside returns what FindOwn would return in another of Drawbridge's programs, which has searchPath as PATH.
func FindBeside(program, searchPath, name string, usable func(path string) bool) (string, error) {
	for _, folder := range slices.Concat(foldersOf(program), filepath.SplitList(searchPath)) {
		path, err := exec.LookPath(filepath.Join(folder, name))
		if err == nil && filepath.IsAbs(path) && usable(path) {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not in %s or on PATH; it is built together with drawbridge, as the README shows",
		name, filepath.Dir(program))
}

// Anywhere is the test for FindOwn that accepts every path.
func Anywhere(string) bool { return true }

// ownPlaces returns each path beside this program at which FindOwn could find one, whether it exists or not.
func ownPlaces() (places []string) {
	for _, folder := range foldersOf(self()) {
		places = append(places, filepath.Join(folder, filepath.Base(self())))
		for _, name := range catalog.Programs() {
			places = append(places, filepath.Join(folder, name), filepath.Join(folder, name+".exe"))
		}
	}
	return places
}

// CommandLine returns a drawbridge command that the person can paste into a terminal.
// It has the program's real path, since that need not be on their PATH, and a Store app sees folders that they do not.
func CommandLine(args ...string) string {
	line := quoted(filepath.Join(RealPath(filepath.Dir(self())), catalog.CommandLine))
	if runtime.GOOS == "windows" && strings.HasPrefix(line, "'") {
		line = "& " + line // PowerShell would only print a quoted path.
	}
	for _, arg := range args {
		line += " " + quoted(arg)
	}
	// A client's entry may set a state folder that the person's terminal does not know.
	if home, err := Home(); err == nil && os.Getenv("DRAWBRIDGE_HOME") != "" {
		if runtime.GOOS == "windows" {
			return "$env:DRAWBRIDGE_HOME=" + powerShellString(home) + "; " + line
		}
		return "DRAWBRIDGE_HOME=" + quoted(home) + " " + line
	}
	return line
}

// quoted returns a word that this system's usual shell takes as one word, and as plain text.
func quoted(word string) string {
	isSpecial := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/:._-", r) &&
			r != filepath.Separator
	}
	switch {
	case !strings.ContainsFunc(word, isSpecial):
		return word
	case runtime.GOOS == "windows":
		return powerShellString(word)
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// powerShellString quotes a word for PowerShell. It doubles the typographic quotes too, since each of them would end
// the string.
func powerShellString(word string) string {
	return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(word) + "'"
}
