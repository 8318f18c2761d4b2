package reply

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestABudgetSpendsOnlyWhatItHas(t *testing.T) {
	budget := NewBudget(MaxSize - 10)
	testkit.Equal(t, budget.Spend(11), false)
	testkit.Equal(t, budget, 10)
	testkit.Equal(t, budget.Spend(10), true)
	testkit.Equal(t, budget, 0)
}

func TestPageStopsAtTheBudgetOrTheLimit(t *testing.T) {
	items := []string{"aa", "bb", "cc"}
	each := Budget(JSONSize("aa"))
	for name, c := range map[string]struct {
		items  []string
		budget Budget
		limit  int
		want   []string
		more   bool
	}{
		"no items":           {budget: each, want: []string{}},
		"an exact fit":       {items: items, budget: 3 * each, want: items},
		"one byte short":     {items: items, budget: 3*each - 1, want: items[:2], more: true},
		"a limit":            {items: items, budget: 3 * each, limit: 1, want: items[:1], more: true},
		"a limit at the end": {items: items, budget: 3 * each, limit: 3, want: items},
		"a large first item": {items: []string{"too long", "a"}, budget: each, want: []string{"too long"}, more: true},
	} {
		t.Run(name, func(t *testing.T) {
			page, more := Page(slices.Values(c.items), c.budget, c.limit)
			testkit.Equal(t, page, c.want)
			testkit.Equal(t, more, c.more)
		})
	}
}

func TestCutTextIsAValidPrefixThatFits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("a\"\\\n\x01é語😀")
	for range 500 {
		runes := make([]rune, random.IntN(40))
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		text, size := string(runes), 3+random.IntN(80)
		prefix, fitted := Prefix(text, size), FitJSON(text, size)
		for _, cut := range []string{prefix, fitted} {
			if !strings.HasPrefix(text, cut) || !utf8.ValidString(cut) {
				t.Fatalf("%q is not a valid prefix of %q", cut, text)
			}
		}
		if len(prefix) > size || len(prefix) <= min(size, len(text))-utf8.UTFMax {
			t.Fatalf("Prefix(%q, %d) has %d bytes", text, size, len(prefix))
		}
		encoded, err := json.Marshal(fitted)
		testkit.Check(t, err)
		if len(encoded) > size {
			t.Fatalf("FitJSON(%q, %d) takes %d bytes", text, size, len(encoded))
		}
	}
}

func TestTextIsShapedForAReply(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{OneLine("café menu"), "café menu"},
		{OneLine("two\nlines"), `"two\nlines"`},
		{OneLine("bad\xff"), `"bad\xff"`},
		{Clip("abc", 3), "abc"},
		{Clip("aé", 2), "a…"},
		{Count(0, "file"), "0 files"},
		{Count(1, "file"), "1 file"},
		{Printable("a\n\x1b\u202eb"), "a\uFFFD\uFFFD\uFFFDb"},
		{PrintableLines("a\r\n\tb\r"), "a\n\tb\uFFFD"},
		{CodeSpan("*a*"), "`*a*`"},
		{CodeSpan("a``b"), "``` a``b ```"},
		{CodeSpan(""), "`  `"},
	} {
		testkit.Equal(t, c.got, c.want)
	}
}

func TestATailKeepsTheLastWholeLines(t *testing.T) {
	var tail Tail
	for i := range 5000 {
		fmt.Fprintf(&tail, "line %04d\n", i)
	}
	const wholeLines = (16 << 10) / len("line 0000\n")
	lines := strings.Split(strings.TrimSuffix(tail.String(), "\n"), "\n")
	testkit.Equal(t, len(lines), wholeLines)
	testkit.Equal(t, lines[0], fmt.Sprintf("line %04d", 5000-wholeLines))
	testkit.Equal(t, lines[len(lines)-1], "line 4999")
}
