package gitconfig

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestParse(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want Entry
	}{
		"letter case":    {"[Core]\nBARE = False\n", Entry{Section: "core", Key: "bare", Value: "False"}},
		"a bare key":     {"[core]\nbare\n", Entry{Section: "core", Key: "bare", Value: "true"}},
		"a BOM and CRLF": {"\uFEFF[user]\r\nname = A\r\n", Entry{Section: "user", Key: "name", Value: "A"}},
		"a comment":      {"[user]\nname = \"A;B\" ; C\n", Entry{Section: "user", Key: "name", Value: "A;B"}},
		"a subsection": {
			"[remote \"Up\"]\nurl = x\n", Entry{Section: "remote", Subsection: "Up", Key: "url", Value: "x"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			entries, err := Parse([]byte(c.text))
			testkit.Check(t, err)
			testkit.Equal(t, entries, []Entry{c.want})
		})
	}
}

func TestParseKeepsTheEntriesBeforeAFault(t *testing.T) {
	entries, err := Parse([]byte("[user]\nname = A\n[broken\n"))
	testkit.Fails(t, err)
	testkit.Equal(t, entries, []Entry{{Section: "user", Key: "name", Value: "A"}})
}

func TestParseReadsWhatFormatWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	piece := func() string { return pick("a", " ", `"`, `\`, "\n", "#", ";", "é", "]") }
	for range 200 {
		var entries []Entry
		for range 1 + random.IntN(4) {
			entries = append(entries, Entry{
				Section: pick("core", "remote"), Subsection: pick("", "a b", `a"b`, `a\b`),
				Key: pick("url", "name"), Value: piece() + piece() + piece(),
			})
		}
		parsed, err := Parse(Format(entries))
		testkit.Check(t, err)
		testkit.Equal(t, parsed, entries)
	}
}

func TestTame(t *testing.T) {
	const plain, formatted = "# mine\n[core]\nbare = false\n", "[core]\n\tbare = \"false\"\n"
	const pager = plain + "pager = less\n"
	for name, c := range map[string]struct{ data, earlier, want string }{
		"a safe file is untouched":     {data: plain, want: plain},
		"a new program goes":           {data: pager, want: formatted},
		"an earlier program stays":     {data: pager, earlier: pager, want: pager},
		"a changed program goes":       {data: plain + "pager = more\n", earlier: pager, want: formatted},
		"an include goes":              {data: plain + "[include]\npath = x\n", want: formatted},
		"a remote that runs one goes":  {data: plain + "[remote \"a\"]\nurl = ext::x\n", want: formatted},
		"what follows a fault goes":    {data: plain + "[broken\n", want: formatted},
		"an unusual line is rewritten": {data: "[core]\r\nbare = false\r\n", want: formatted},
	} {
		t.Run(name, func(t *testing.T) { testkit.Equal(t, string(Tame([]byte(c.data), []byte(c.earlier))), c.want) })
	}
}

func TestOnlyACommandThatFetchesMayUseAProtocol(t *testing.T) {
	testkit.Equal(t, SafeOptions(false), slices.Concat(SafeOptions(true), []string{"-c", "protocol.allow=never"}))
}
