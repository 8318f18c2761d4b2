package policy

import (
	"slices"
	"strings"
	"testing"
)

// FuzzPaths holds that a spelling leads to one clean place, which a second reading does not move.
func FuzzPaths(f *testing.F) {
	for _, seed := range []string{
		`a/../b`, `~\x`, `C:\x\..\y`, `\\wsl$\Ubuntu\home`, `file:///C:/a%20b`, `\\?\UNC\server\share\x`, `/mnt/c/x.`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, spelled string) {
		for base, h := range map[string]host{
			"/base":   {system: "linux", home: "/home/a", drives: "/mnt", distro: "Ubuntu"},
			`C:\base`: {system: "windows", home: `C:\Users\a`},
		} {
			path, err := h.absolute(spelled, base)
			if err != nil {
				continue
			}
			separator := map[string]string{"linux": "/", "windows": `\`}[h.system]
			again, err := h.absolute(path, "")
			if slices.Contains(strings.Split(path, separator), "..") || err == nil && again != path {
				t.Fatalf("on %s %q is %q, and then %q", h.system, spelled, path, again)
			}
		}
	})
}
