package walk

import (
	"slices"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func TestAMemoryKeepsNotesAndSeesChanges(t *testing.T) {
	w := testkit.NewWorld(t)
	w.Enter()
	p := policy.New(policy.Settings{Home: w.State(), AllowedPaths: []string{w.Dir}})
	start, err := p.Resolve(".", policy.Read)
	testkit.Check(t, err)
	var memory Memory
	walk := func() []string {
		found, _, err := Collect(t.Context(), p, start, Options{Memory: &memory}, func(e Entry) (string, bool) {
			if e.Note.Swap(true) != nil {
				return e.Rel() + " again", true
			}
			return e.Rel(), true
		})
		testkit.Check(t, err)
		slices.Sort(found)
		return found
	}
	w.Write("a", "")
	w.Write("b", "")
	testkit.Equal(t, walk(), []string{"a", "b"})
	w.Write(".ignore", "b\n")
	testkit.Equal(t, walk(), []string{".ignore", "a again"})
}

func TestGlobsAreCheckedAndMatched(t *testing.T) {
	for pattern, want := range map[string]string{"": "empty", "[a": "not closed", strings.Repeat("**/", 7): "6 of **"} {
		testkit.Fails(t, CheckGlob(pattern), want)
	}
	for pattern, want := range map[string]bool{"**/*.go": true, "*.go": false, "src/**": true, "**/src": false} {
		testkit.Check(t, CheckGlob(pattern))
		if got := Matcher(pattern)("src/a.go"); got != want {
			t.Errorf("%q matches src/a.go: got %v, want %v", pattern, got, want)
		}
	}
}

func TestASampleNamesTheShallowestPaths(t *testing.T) {
	testkit.Equal(t, Sample([]string{"a/b/c", "z/", "a/b", "m"}, 3), "m, z/, a/b and 1 more")
}
