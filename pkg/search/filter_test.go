package search

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

func filterOf(text string) filter { return newFilter(int64(len(text))).with([]byte(text)) }

func TestFilterAdmits(t *testing.T) {
	const text = "func OpenStore(path string)\n"
	for _, c := range []struct {
		name, text, pattern string
		want                bool
	}{
		{"a word that is there", text, "OpenStore", true},
		{"another letter case", text, "OPENSTORE", true},
		{"a word that is not there", text, "CloseStore", false},
		{"one of two", text, "missing|string", true},
		{"neither of two", text, "missing|absent", false},
		{"both are needed", text, "func.*missing", false},
		{"too short for a trigram", text, "zq", true},
		{"no literal", text, `\d+`, true},
		{"a letter whose other case is ASCII", "\u212Aelvin", "(?i)kelvin", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			p, err := regex.Compile(regex.Options{Text: c.pattern})
			testkit.Check(t, err)
			testkit.Equal(t, filterOf(c.text).admits(trigramsOf(p.Needs)), c.want)
		})
	}
}

func TestAFilterNeverRulesOutTextThatMatches(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	join := func(count int, pieces ...string) string {
		var text strings.Builder
		for range count {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		return text.String()
	}
	matched := 0
	for range 2000 {
		pattern := join(4, "ab", "B", "é", "k", "(a|bk)", "[ab]", "a?", "b+", ".", "|")
		p, err := regex.Compile(regex.Options{Text: pattern, IgnoreCase: random.IntN(2) == 0})
		testkit.Check(t, err)
		text := join(40, "a", "ab", "b", "B", "é", "É", "k", "K", "\n")
		for range p.All(t.Context(), []byte(text)) {
			matched++
			if !filterOf(text).admits(trigramsOf(p.Needs)) {
				t.Fatalf("the filter of %q rules out %q, which matches", text, pattern)
			}
		}
	}
	if matched == 0 {
		t.Fatal("no pattern matched")
	}
}

func TestAFileThatIsOnlyInTheCloudIsNamedAndLeavesTheSearchIncomplete(t *testing.T) {
	var omitted omissions
	omitted.note("report.txt", fmt.Errorf("read: %w", nofollow.ErrPlaceholder))
	testkit.Contains(t, omitted.String(), "1 only in the cloud (report.txt)")
	testkit.Equal(t, omitted.isComplete(), false)
}
