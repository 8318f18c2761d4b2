package search

import (
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestSplitGlobs(t *testing.T) {
	for list, want := range map[string]string{
		"":              "",
		"*.go, *.md,,":  "*.go|*.md",
		"*.{ts,tsx},!a": "*.{ts,tsx}|!a",
		"a[,]b,c":       "a[,]b|c",
		"unclosed{a,b":  "unclosed{a,b",
	} {
		testkit.Equal(t, strings.Join(splitGlobs(list), "|"), want)
	}
}

func TestGlobOptions(t *testing.T) {
	files := []string{"a.go", "a.md", "src/b.go", "src/b_test.go", "lib/src/c.go"}
	for _, c := range []struct {
		globs, wanted          string
		skipsSrc, wantsIgnored bool
	}{
		{globs: "*.md", wanted: "a.md", wantsIgnored: true},
		{globs: "./*.go", wanted: "a.go", wantsIgnored: true},
		{globs: "/src/*.go", wanted: "src/b.go src/b_test.go", wantsIgnored: true},
		{globs: "src/", wanted: "src/b.go src/b_test.go lib/src/c.go"},
		{globs: "lib/**, *.md", wanted: "a.md lib/src/c.go"},
		{globs: "!*.go", wanted: "a.md"},
		{globs: "*.go, !*_test.go", wanted: "a.go src/b.go lib/src/c.go", wantsIgnored: true},
		{globs: "!*_test.go, b*.go", wanted: "src/b.go src/b_test.go", wantsIgnored: true},
		{globs: "a.*, !a.go/, !src/", wanted: "a.go a.md", skipsSrc: true, wantsIgnored: true},
	} {
		t.Run(c.globs, func(t *testing.T) {
			options, err := globOptions(c.globs)
			testkit.Check(t, err)
			var wanted []string
			for _, rel := range files {
				if options.WantsFile(rel) {
					wanted = append(wanted, rel)
				}
			}
			testkit.Equal(t, strings.Join(wanted, " "), c.wanted)
			testkit.Equal(t, options.SkipsFolder("src"), c.skipsSrc)
			testkit.Equal(t, options.WantsIgnoredFiles, c.wantsIgnored)
		})
	}
	_, err := globOptions("*.go, [a")
	testkit.Fails(t, err, "[a")
}
