package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestWhatIsSkippedIsSaidWithHowToIncludeIt(t *testing.T) {
	b := start(
		t,
		map[string]string{
			".gitignore": "out/\n",
			"out/a.js":   "needle\n",
			"data.bin":   "\x00needle\n",
			".git/HEAD":  "needle\n",
			"elsewhere":  "",
		},
	)
	b.Link("link", "out/a.js")
	testkit.Contains(
		t,
		b.OK("grep_search", args{"pattern": "needle"}),
		"No matches",
		"out/",
		"includeIgnored",
		"1 binary (data.bin)",
		"1 linked (link)",
	)
	testkit.Equal(
		t,
		results(b.OK("grep_search", args{"pattern": "needle", "includeIgnored": true})),
		[]string{"out/a.js:1:needle"},
	)
	testkit.Equal(t, b.OK("grep_search", args{"pattern": "needle", "path": "data.bin"}), "data.bin:1:␀needle")
	testkit.Equal(t, b.OK("grep_search", args{"pattern": "needle", "path": "out"}), "out/a.js:1:needle")
}

func TestDependenciesDoNotFloodAReply(t *testing.T) {
	files := map[string]string{"package.json": `{"name": "mine"}`, ".gitignore": "node_modules\n"}
	for i := range 5000 {
		files[fmt.Sprintf("node_modules/p%d/package.json", i)] = `{"name": "theirs"}`
	}
	b := start(t, files)
	testkit.Equal(
		t,
		results(b.OK("grep_search", args{"pattern": `"name"`, "glob": "package.json"})),
		[]string{`package.json:1:{"name": "mine"}`},
	)
	testkit.Contains(
		t,
		b.OK("grep_search", args{"pattern": `"name"`, "includeIgnored": true, "output": "files"}),
		"[files 1-250 of 5001; continue with offset=250]",
	)
}

func TestPagesCoverEveryMatchOnce(t *testing.T) {
	var text, want strings.Builder
	for _, name := range []string{"a", "b"} {
		text.Reset()
		for i := 1; i <= 40_000; i++ {
			fmt.Fprintf(&text, "line %d of filler\n", i)
			if i%100 == 0 {
				fmt.Fprintf(&want, "%s:%d:line %[2]d of filler\n", name, i)
			}
		}
	}
	b, got := start(t, map[string]string{"a": text.String(), "b": text.String()}), ""
	for offset := 0; offset < 800; offset += 150 {
		got += strings.Join(
			results(b.OK("grep_search", args{"pattern": `00 of`, "offset": offset, "limit": 150})),
			"\n",
		) + "\n"
	}
	testkit.Equal(t, got, want.String())
	testkit.Contains(t, b.OK("grep_search", args{"pattern": `00 of`, "offset": 800}), "past the last of 800")
	testkit.Contains(
		t,
		b.OK("grep_search", args{"pattern": `^`, "limit": 100_000, "context": 50}),
		"of 80000 in 2 files; continue",
	)

	// Every line is a match's neighbour somewhere, also where the file is read in pieces.
	for i := 12_500; i < 12_700; i += 3 {
		around := b.OK("grep_search", args{"pattern": fmt.Sprintf("^line %d ", i), "path": "a", "context": 3})
		testkit.Equal(t, strings.Count(around, "\n"), 6)
		testkit.Contains(t, around, fmt.Sprintf("a-%d-line %[1]d ", i-3), fmt.Sprintf("a-%d-line %[1]d ", i+3))
	}
}

func TestLongLinesAreCutAroundTheMatch(t *testing.T) {
	b := start(
		t,
		map[string]string{
			"bundle.js": strings.Repeat("語", 400_000) + " needle " + strings.Repeat("🙂", 200_000),
			"old.txt":   "caf\xE9 needle\n",
		},
	)
	reply := b.OK("grep_search", args{"pattern": `\bneedle\b`})
	testkit.Contains(t, reply, "bundle.js:1:…語", "語 needle 🙂", "🙂…\n", "old.txt:1:café needle")
	testkit.Equal(t, len(reply) < 600, true)
	for _, pattern := range []string{"CAFÉ", `caf. `, `[([{]?caf\w\b`} {
		testkit.Equal(t, b.OK("grep_search", args{"pattern": pattern, "ignoreCase": true}), "old.txt:1:café needle")
	}
}

func TestABadPatternGetsAClearError(t *testing.T) {
	b := start(t, map[string]string{"a": "a\r\nb\n" + strings.Repeat("ab", 100_000)})
	deeplyNested := strings.Repeat("(", 5000) + strings.Repeat(")", 5000) + "*+"
	for pattern, words := range map[string]string{
		"foo(":            "missing closing ). To search for it as it is, set literal",
		`\w+(?=x)`:        "look-ahead",
		`(a)\1`:           "back-references",
		"":                "empty",
		"[z-a]":           "range",
		`a\nb`:            "set multiline",
		"(a{1000}){1000}": "repeat",
		deeplyNested:      "not a valid",
		`[\w&&a]`:         "not supported",
		`[[a-c][x-z]]`:    "not supported",
		`[a-z--b]`:        "not supported",
	} {
		b.Fails("grep_search", args{"pattern": pattern}, words)
	}
	b.Fails("grep_search", args{"pattern": "a", "glob": "*.{go"}, "not a valid glob")
	b.Fails("grep_search", args{"pattern": "a", "path": b.Outside}, "outside the allowed folders")
	testkit.Contains(t, b.OK("grep_search", args{"pattern": `(a*)*(a|b)*a(a|b){24}c`}), "No matches")
	testkit.Equal(t, b.OK("grep_search", args{"pattern": `\r$`}), "a:1:a")
}

func TestReplacingKeepsEachFilesFormAndIsOneChange(t *testing.T) {
	b := start(t, map[string]string{
		"a.js":      "get(1); get(2)\nforget(3)\n",
		"win.js":    "\uFEFFget(4)\r\nend\r\n",
		"old.js":    "caf\xE9 get(5)",
		"wide.js":   "\xFF\xFEg\x00e\x00t\x00(\x006\x00)\x00",
		"accent.js": "éget(7)\n",
		"notes.md":  "get(8)\n",
	})
	testkit.Check(t, os.Link(b.Path("a.js"), b.Path("same.js")))
	before := b.Snapshot(".")
	call := args{"pattern": `\bget\((?P<n>\d)\)`, "replacement": "get($1)\n$$${n}", "glob": "*.js"}
	testkit.Contains(
		t,
		b.OK("replace_in_files", call),
		"Dry run",
		"5 replacements in 4 files",
		"-get(1); get(2)",
		"dryRun=false",
	)
	b.Matches(".", before)

	call["dryRun"] = false
	b.OK("replace_in_files", call)
	for name, want := range map[string]string{
		"a.js":      "get(1)\n$1; get(2)\n$2\nforget(3)\n",
		"win.js":    "\uFEFFget(4)\r\n$4\r\nend\r\n",
		"old.js":    "caf\xE9 get(5)\n$5",
		"wide.js":   "\xFF\xFEg\x00e\x00t\x00(\x006\x00)\x00\n\x00$\x006\x00",
		"accent.js": "éget(7)\n",
		"notes.md":  "get(8)\n",
	} {
		b.Holds(name, want)
	}
	undoLast(b.World)
	b.Matches(".", before)

	b.Fails("replace_in_files", args{"pattern": "(get)", "replacement": "$2"}, "no such group")
	b.Fails("replace_in_files", args{"pattern": "(get)", "replacement": `\1`}, "written $1")
	b.Fails("replace_in_files", args{"pattern": "get", "replacement": "語", "dryRun": false}, "old.js", "single-byte")
	b.Matches(".", before)
	b.OK("replace_in_files", args{"pattern": "(4)\nend", "replacement": "$1", "literal": true, "dryRun": false})
	b.Holds("win.js", "\uFEFFget$1\r\n")
	b.OK("replace_in_files", args{"pattern": "^|$", "replacement": "|", "path": "a.js", "dryRun": false})
	b.Holds("a.js", "|get(1); get(2)|\n|forget(3)|\n")
}
