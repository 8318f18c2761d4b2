package repomap

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func TestBuildRanksUsedSymbolsAndLeavesOutVendoredOnes(t *testing.T) {
	w := testkit.NewWorld(t)
	w.Write("lib/store.go", "package lib\n\nfunc Rare() {}\n\nfunc Open() {}\n")
	w.Write("main.go", "package main\n\nvar _ = Open()\n")
	w.Write("vendor/x/x.go", "package x\n\nfunc Foreign() {}\n")
	p := policy.New(policy.Settings{Home: w.State(), AllowedPaths: []string{w.Dir}})
	folder, err := p.Folder(w.Dir)
	testkit.Check(t, err)
	mapper := New(p)
	mapNow := func() string {
		survey, err := mapper.Survey(t.Context(), folder)
		testkit.Check(t, err)
		return filepath.ToSlash(survey.Map(0))
	}
	text := mapNow()
	testkit.Contains(t, text, "main.go\nlib/ 1\n", "lib/store.go\n  3 func Rare() {}\n  5 func Open() {}")
	testkit.Omits(t, text, "Foreign")

	time.Sleep(50 * time.Millisecond) // The files are now old enough to be remembered.
	testkit.Equal(t, mapNow()+mapNow(), text+text)
	w.Write("lib/store.go", "package lib\n\nfunc Rare() {}\n\nfunc Shut() {}\n")
	testkit.Contains(t, mapNow(), "func Shut")
	testkit.Check(t, os.Rename(w.Path("lib"), w.Path("moved")))
	testkit.Omits(t, mapNow(), "lib/")
}

func TestLayoutPrefersShallowAndLargeFolders(t *testing.T) {
	paths := []string{"a/deep/1", "a/deep/2", "a-b/1", "c/1"}
	for room, want := range map[int]string{
		1000: "a/ 2\na/deep/ 2\na-b/ 1\nc/ 1\n",
		42:   "a/ 2\na-b/ 1\n[and 2 folders more]\n",
		0:    "[and 4 folders more]\n",
	} {
		testkit.Equal(t, layout(paths, room, func(rel string) string { return rel }), want)
	}
}
