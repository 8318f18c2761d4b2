package repomap

import (
	"testing"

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
	text, err := Build(t.Context(), p, folder, 0)
	testkit.Check(t, err)
	testkit.Contains(t, text, "main.go\nlib/ 1\n", "lib/store.go\n  3 func Rare() {}\n  5 func Open() {}")
	testkit.Omits(t, text, "Foreign")
}

func TestLayoutPrefersShallowAndLargeFolders(t *testing.T) {
	paths := []string{"a/deep/1", "a/deep/2", "a-b/1", "c/1"}
	for room, want := range map[int]string{
		1000: "a/ 2\n  deep/ 2\na-b/ 1\nc/ 1\n",
		42:   "a/ 2\na-b/ 1\n[and 2 folders more]\n",
		0:    "[and 4 folders more]\n",
	} {
		testkit.Equal(t, layout(paths, room), want)
	}
}
