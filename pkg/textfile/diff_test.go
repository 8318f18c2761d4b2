package textfile

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// patched applies a diff to lines that all have their ending.
func patched(t *testing.T, before []string, unified string) (after []string) {
	t.Helper()
	next := 0
	for _, line := range slices.Collect(strings.Lines(unified))[2:] {
		switch line[0] {
		case '@':
			var oldLine, oldCount, newLine, newCount int
			_, err := fmt.Sscanf(line, "@@ -%d,%d +%d,%d @@", &oldLine, &oldCount, &newLine, &newCount)
			testkit.Check(t, err)
			after, next = append(after, before[next:oldLine-1]...), oldLine-1
			testkit.Equal(t, newLine, len(after)+1)
		case '+':
			after = append(after, line[1:])
		case ' ':
			after = append(after, line[1:])
			fallthrough
		default:
			testkit.Equal(t, line[1:], before[next])
			next++
		}
	}
	return append(after, before[next:]...)
}

func TestADiffOverSeveralWindowsHasEveryChange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	before := make([]string, 3*windowLines)
	for i := range before {
		before[i] = fmt.Sprintln("line", i)
	}
	for range 5 {
		after := slices.Clone(before)
		for i := range 1 + random.IntN(60) {
			at := random.IntN(len(after) - 3)
			after = slices.Replace(after, at, at+random.IntN(3), fmt.Sprintln("new", i))
		}
		unified := Diff("f", strings.Join(before, ""), strings.Join(after, ""), math.MaxInt)
		if !slices.Equal(patched(t, before, unified), after) {
			t.Fatalf("this diff does not give the new text:\n%s", unified)
		}
	}
}

func TestADiffOfAnEmptyTextOrOneWithNoLastEnding(t *testing.T) {
	const heading, noEnding = "--- f\n+++ f\n", "\\ No newline at end of file\n"
	testkit.Equal(t, Diff("f", "", "a\n", 100), heading+"@@ -0,0 +1,1 @@\n+a\n")
	testkit.Equal(t, Diff("f", "a\n", "", 100), heading+"@@ -1,1 +0,0 @@\n-a\n")
	testkit.Equal(t, Diff("f", "a", "a\n", 100), heading+"@@ -1,1 +1,1 @@\n-a\n"+noEnding+"+a\n")
}

func TestReplaceObeysItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, old := range []string{"a", "missing"} {
		_, _, err := Replace(
			ctx,
			strings.Repeat("a\n", 10_000),
			Replacement{Old: old, New: "b", All: true},
			math.MaxInt,
		)
		testkit.Fails(t, err, "canceled")
	}
}
