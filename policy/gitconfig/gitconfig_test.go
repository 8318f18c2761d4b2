package gitconfig

import (
	"math/rand/v2"
	"slices"
	"strings"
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

// anywhere takes every relative path, and /work, for one that commands can write.
var anywhere = Surroundings{
	IsWritable:    func(path string) bool { return !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "/work") },
	IsOwnWorktree: func(path string) bool { return path == "../../../lib" },
}

func TestWhichChangesAreOrdinary(t *testing.T) {
	const origin = "[remote \"origin\"]\n\turl = https://example.com/a.git\n"
	const filter = "[filter \"crypt\"]\n\tclean = \"crypt \\\"x\\\"\"\n"
	const before = "# mine\n[core]\n\tbare = false\n" + filter + origin + "[user]\n\tname = A\n"
	remote := func(address string) string { return before + "[remote \"new\"]\n\turl = " + address + "\n" }
	for after, want := range map[string]bool{
		before:                                   true,
		before + "\temail = a@example.com\n":     true,
		strings.Replace(before, "= A", "= B", 1): true,
		before + "[branch \"x\"]\n\tremote = origin\n\tmerge = refs/heads/x\n": true,
		before + "[core]\n\tworktree = ../../../lib\n":                         true,
		remote("https://example.com/b.git"):                                    true,
		remote("git@example.com:team/b.git"):                                   true,
		remote("/srv/git/b.git"):                                               true,

		before + "[core]\n\tpager = less\n":                                 false,
		before + "[core]\n\tworktree = /\n":                                 false,
		before + "[include]\n\tpath = x\n":                                  false,
		before + "[remote \"origin\"]\n\turl = https://example.org/a\n":     false,
		before + "[remote \"origin\"]\n\tpushurl = https://example.org/a\n": false,
		before + "[remote]\n\tpushdefault = origin\n":                       false,
		before + "[branch \"x\"]\n\tremote = https://example.org/a\n":       false,
		before + "[branch \"x\"]\n\tpushremote = origin\n":                  false,
		before + "[user] name = a\\\n[core]pager=x\n":                       false,
		before + "[broken\n":                                                false,
		strings.Replace(before, "example.com", "example.org", 1):            false,
		strings.Replace(before, origin, "", 1):                              false,
		strings.Replace(before, filter, "", 1):                              false,
		remote("../b.git"):                                                  false,
		remote("/work/b.git"):                                               false,
		remote("file:///work/b.git"):                                        false,
		remote("~/b.git"):                                                   false,
		remote("ext::sh"):                                                   false,
		remote("helper::https://example.com/b"):                             false,
		remote("helper://example.com/b"):                                    false,
		remote("ssh://-oProxyCommand=x/b"):                                  false,
	} {
		if got := IsOrdinaryChange([]byte(before), []byte(after), anywhere); got != want {
			t.Errorf("IsOrdinaryChange is %v for:\n%s", got, after)
		}
	}
}

func TestOnlyACommandThatFetchesMayUseAProtocol(t *testing.T) {
	testkit.Equal(t, SafeOptions(false), slices.Concat(SafeOptions(true), []string{"-c", "protocol.allow=never"}))
}
