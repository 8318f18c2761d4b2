package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func TestAnEditChangesOnlyWhatItNames(t *testing.T) {
	b := bridgetest.New(t)
	legacyTail := strings.Repeat("\n", 7) + "caf\xe9\x81\n"
	for _, c := range []struct{ before, old, replacement, after string }{
		{"word\n" + legacyTail, "word", "term", "term\n" + legacyTail},
		{"caf\xe9", "é", "è", "caf\xe8"},
		{"a\r\nb\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\n"},
		{"a\r\nb\nc\r\n", "b", "x", "a\r\nx\nc\r\n"},
		{"\xef\xbb\xbfa", "a", "b", "\xef\xbb\xbfb"},
		{"\xff\xfea\x00\r\x00\n\x00", "a", "é\nb", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\r\x00\n\x00"},
		{"cost", "cost", `$& $1 \1 $$`, `$& $1 \1 $$`},
	} {
		b.OK("edit_file", edit(b.Write("a.txt", c.before), c.old, c.replacement))
		b.Holds("a.txt", c.after)
		b.OK("undo_change", nil)
		b.Holds("a.txt", c.before)
	}
	b.Fails("edit_file", edit(b.Write("a.txt", "caf\xe9"), "caf", "語"), "1252")
}

func TestNoMatchOrSeveralShowsTheCandidates(t *testing.T) {
	b := bridgetest.New(t)
	const content = "first\n\treturn total + 1\nsame\nsame\n"
	b.Write("a.txt", content)
	b.Fails("edit_file", edit("a.txt", "return totals + 1", "x"), "line 2: \treturn total + 1")
	b.Fails("edit_file", edit("a.txt", "same", "x"), "line 3: same", "line 4: same", "replaceAll")
	b.Fails("edit_file", edit(b.Write("b.txt", "cafe\u0301"), "café", "x"), "another Unicode form")
	testkit.Contains(t, b.OK("edit_file", with(edit("a.txt", "first", "x"), "dryRun", true)), "-first\n+x")
	b.Holds("a.txt", content)
	b.OK("edit_file", args{"path": "a.txt", "edits": []args{{"oldText": "same", "newText": "x", "replaceAll": true}}})
	b.Holds("a.txt", strings.ReplaceAll(content, "same", "x"))
}

func TestAnEditOfSeveralFilesLandsWholeOrNotAtAll(t *testing.T) {
	b := bridgetest.New(t)
	b.Write("a.txt", "one")
	b.Write("b.txt", "two")
	before := b.Snapshot(".")
	edits := []args{
		{"path": "a.txt", "oldText": "one", "newText": "1"},
		{"path": "b.txt", "oldText": "three", "newText": "2"},
	}
	b.Fails("edit_file", args{"edits": edits}, "nothing was changed", "edit 2 of 2")
	b.Matches(".", before)
	edits[1]["oldText"] = "two"
	b.OK("edit_file", args{"edits": edits})
	testkit.Equal(t, b.Read("a.txt")+b.Read("b.txt"), "12")
	b.OK("undo_change", nil)
	b.Matches(".", before)
}

func TestEditsSentAtOnceThroughTwoProcessesAllLand(t *testing.T) {
	const edits = 50
	w := testkit.NewWorld(t)
	bridges := []*bridgetest.Bridge{bridgetest.Start(w), bridgetest.Start(w)}
	var before, want strings.Builder
	for i := range edits {
		fmt.Fprintf(&before, "line %d is still to do\n", i)
		fmt.Fprintf(&want, "done %d\n", i)
	}
	w.Write("a.txt", before.String())
	var calls sync.WaitGroup
	for i := range edits {
		calls.Go(func() {
			result, err := bridges[i%2].Call(
				t.Context(),
				"edit_file",
				edit("a.txt", fmt.Sprintf("line %d is still to do", i), fmt.Sprint("done ", i)),
			)
			if err != nil || result.IsError {
				t.Error(err, result)
			}
		})
	}
	calls.Wait()
	w.Holds("a.txt", want.String())
	testkit.Equal(t, len(bridges[0].Chain()), 2*edits)
}

func TestModeAndLinksSurvive(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	b := bridgetest.New(t)
	testkit.Check(t, os.Chmod(b.Write("run.sh", "echo a"), 0o755))
	b.Link("soft", "run.sh")
	b.OK("edit_file", edit("soft", "a", "b"))
	testkit.Check(t, os.Link(b.Path("run.sh"), b.Path("hard")))
	b.OK("write_file", with(write("hard", "c"), "append", true))
	now := b.Snapshot(".")
	testkit.Equal(
		t,
		[]string{now["/run.sh"], now["/hard"], now["/soft"][:1]},
		[]string{"-rwxr-xr-x echo bc", "-rwxr-xr-x echo bc", "L"},
	)
	testkit.Equal(t, len(now), 4)
}

func TestALineThatAnotherProgramAppendsSurvives(t *testing.T) {
	b := bridgetest.New(t)
	log, err := os.OpenFile(b.Write("a.log", "first\n"), os.O_WRONLY|os.O_APPEND, 0)
	testkit.Check(t, err)
	defer log.Close()
	b.OK("read_file", at("a.log"))
	fmt.Fprintln(log, "before")
	b.OK("edit_file", edit("a.log", "first", "edited"))
	fmt.Fprintln(log, "after")
	b.Holds("a.log", "edited\nbefore\nafter\n")
	b.Fails("undo_change", nil, "changed since")
}

func TestWritingKeepsWhatAModelCannotSee(t *testing.T) {
	b := bridgetest.New(t, "MAX_FILE_SIZE=1KB")
	b.OK("write_file", write(b.Write("a.txt", "\xef\xbb\xbfa\r\n"), "b\nc\n"))
	b.Holds("a.txt", "\xef\xbb\xbfb\r\nc\r\n")
	b.Fails("write_file", write(b.Write("a.bin", "\x00\x01"), "text"), "binary")
	b.Holds("a.bin", "\x00\x01")
	b.Fails("write_file", write("new/big.txt", strings.Repeat("x", 1025)), "MAX_FILE_SIZE")
	b.Lacks("new")
}

func TestNothingIsOverwrittenUnasked(t *testing.T) {
	b := bridgetest.New(t)
	b.Write("a.txt", "a")
	b.Write("folder/b.txt", "b")
	before := b.Snapshot(".")
	for _, tool := range []string{"move_file", "copy_file"} {
		b.Fails(tool, transfer("a.txt", "folder/b.txt"), "exists", "overwrite")
		b.Fails(tool, with(transfer("a.txt", "folder"), "overwrite", true), "whole new path")
		b.Fails(tool, transfer("folder", "folder/inner"), "inside itself")
	}
	b.Fails("delete_file", at("folder"), "recursive")
	b.Fails("delete_file", with(at("."), "recursive", true), "allowed folder")
	b.Matches(".", before)
}

func TestAnEditThatBreaksTheSyntaxSaysWhere(t *testing.T) {
	b := bridgetest.New(t)
	for name, content := range map[string]string{
		"a.json":        "{\n  \"a\": 1,\n  \"b\": [HERE2]\n}\n",
		"tsconfig.JSON": "\uFEFF{\r\n  // a comment\r\n  \"b\": [HERE2],\r\n}\r\n",
		"a.yml":         "a: 1\nb: 2\nc: HERE2\nd: 3\n",
		"a.toml":        "[a]\nb = 1\nc = HERE2\n",
		"a.go":          "package a\n\nvar c = HERE2\n",
	} {
		sound := strings.Replace(content, "HERE", "4", 1)
		b.Write(name, sound)
		testkit.Omits(t, b.OK("edit_file", edit(name, "42", "43")), "warning")
		testkit.Contains(
			t,
			b.OK("edit_file", with(edit(name, "43", "4: }3"), "dryRun", true)),
			"does not parse now: line 3",
		)
		testkit.Contains(t, b.OK("edit_file", edit(name, "43", "4: }3")), name+" does not parse now: line 3")
		testkit.Omits(t, b.OK("edit_file", edit(name, "4: }3", "4: }4")), "warning") // It was broken before.
		testkit.Omits(t, b.OK("write_file", write(name, sound)), "warning")
		testkit.Contains(t, b.OK("write_file", with(write(name, "}: {"), "append", true)), "does not parse now: line ")
	}
	b.Write("package.json", `{"a": 1}`)
	testkit.Contains(t, b.OK("edit_file", edit("package.json", "1", "1,")), "does not parse now: line 1")
	testkit.Contains(t, b.OK("write_file", write("new.json", "{\n")), "does not parse now: line 2")
	testkit.Omits(t, b.OK("write_file", write("deep.toml", "a = "+strings.Repeat("[", 1<<20))), "warning")
}

func TestACharacterThatOnlyLooksTheSameIsNamed(t *testing.T) {
	b := bridgetest.New(t)
	for content, words := range map[string]string{
		"x\nit's\u00A0a-b":   "line 2 has U+00A0 (a no-break space) where oldText has a space",
		"é\u200B\nit’s a-b":  "line 2 has U+2019 (a curly quote) where oldText has a plain character",
		"it's a\u200B-b":     "line 1 has U+200B (an invisible character)",
		"\n\n\nit's a–b too": "line 4 has U+2013 (a dash)",
	} {
		b.Write("a.txt", content)
		b.Fails("edit_file", edit("a.txt", "it's a-b", "new"), words)
	}
	b.Write("a.txt", "a b")
	b.Fails("edit_file", edit("a.txt", "a\u00A0b", "new"), "has a space where oldText has U+00A0")
}
