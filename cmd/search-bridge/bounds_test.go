package main

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// If these took time that grows with the square of the line, they would not end within the limit of a call.
func TestManyMatchesThatEachLookFarAheadTakeLinearTime(t *testing.T) {
	const length = 100 << 10
	b := start(t, map[string]string{"a.txt": strings.Repeat("a", length) + "\nend a\n"})
	found := b.OK("grep_search", args{"pattern": "a.*b|a", "multiline": true, "output": "count"})
	testkit.Equal(t, found, "a.txt:2")
	b.OK("replace_in_files", args{"pattern": "a.*b|a", "replacement": "c", "dryRun": false})
	b.Holds("a.txt", strings.Repeat("c", length)+"\nend c\n")
}

// cancelSoon makes a call that would take minutes, cancels it, and waits until the chain says that it has stopped.
func cancelSoon(b *bridgetest.Bridge, tool string, arguments args) {
	b.T.Helper()
	b.OK("grep_search", args{"pattern": "begins the chain"})
	b.GiveUp(tool, arguments)
	testkit.Eventually(b.T, "the call's end", func() bool {
		return strings.Contains(b.Read(b.State()+"/audit/000001.jsonl"), `"outcome":"cancelled"`)
	})
}

func TestACancelledSearchStopsWithinALine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	line := make([]byte, 16<<20)
	for i := range line {
		line[i] = "ab"[random.IntN(2)]
	}
	// Each character leads this pattern to a state that it has not been in.
	b := start(t, map[string]string{"a.txt": string(line)})
	cancelSoon(b, "grep_search", args{"pattern": "a[ab]{999}[ab]{999}[^ab]", "path": "a.txt"})
}

func TestACancelledReplacementStopsWithinAMatchAndChangesNothing(t *testing.T) {
	content := "b\n" + strings.Repeat("a", 8<<20)
	b := start(t, map[string]string{"a.txt": content})
	cancelSoon(b, "replace_in_files", args{
		"pattern": "b|a{1,999}a{1,999}c", "multiline": true, "replacement": "x", "dryRun": false,
	})
	b.Holds("a.txt", content)
}

func TestACancelledOutlineStops(t *testing.T) {
	b := start(t, map[string]string{"a.rs": "struct S {" + strings.Repeat("a: ", 400_000) + "}"}) // no field ends
	cancelSoon(b, "code_analysis", args{"action": "outline", "path": "a.rs"})
}
