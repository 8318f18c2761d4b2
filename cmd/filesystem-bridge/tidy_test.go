package main

import (
	"os"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func TestManyMovesAreOneChange(t *testing.T) {
	b := bridgetest.New(t)
	for _, name := range []string{"a", "b", "taken", "folder/c"} {
		b.Write(name, name)
	}
	before := b.Snapshot(".")
	moves := func(second args) args { return args{"moves": []args{transfer("a", "2026/new/a"), second}} }
	b.Fails("move_file", moves(transfer("b", "taken")), "move 2 of 2", "exists")
	b.Fails("move_file", moves(transfer("missing", "x")), "move 2 of 2", "does not exist")
	for _, clash := range []args{transfer("b", "a"), transfer("b", "2026/new/a"), transfer("folder", "2026")} {
		b.Fails("move_file", moves(clash), "also part of move 1")
	}
	b.Fails("move_file", args{"source": "a"}, "destination")
	b.Matches(".", before)

	testkit.Contains(t, b.OK("move_file", moves(transfer("folder", "2026/new/folder"))), "Made 2 moves")
	b.Holds("2026/new/a", "a")
	b.Holds("2026/new/folder/c", "folder/c")
	b.OK("undo_change", nil)
	b.Matches(".", before)
}

func TestAListingHasDatesAndAGlobIgnoresTheCaseOfAnExtension(t *testing.T) {
	b := bridgetest.New(t)
	day := time.Date(2024, time.May, 17, 12, 0, 0, 0, time.Local)
	testkit.Check(t, os.Chtimes(b.Write("SCAN.PDF", "x"), day, day))
	b.Write("letter.pdf", "x")
	b.Write("start.S", "x")
	testkit.Contains(t, b.OK("list_directory", at(".")), "SCAN.PDF\t1 B\t2024-05-17")
	for _, pattern := range []string{"*.pdf", "**/*.PDF", "*.{pdf,docx}"} {
		testkit.Contains(t, b.OK("glob_search", args{"pattern": pattern}), "SCAN.PDF", "letter.pdf")
	}
	testkit.Contains(t, b.OK("glob_search", args{"pattern": "*.s"}), "Nothing")
}

func TestAGuessedEncodingIsCalledAGuessAndANamedOneIsKept(t *testing.T) {
	b := bridgetest.New(t)
	for label, c := range map[string]struct{ stored, text string }{
		"Shift_JIS":    {"\x93\xfa\x96\x7b", "日本"},
		"gbk":          {"\xd6\xd0\xce\xc4", "中文"},
		"windows-1250": {"\xb3\xf3d\x9f", "łódź"},
	} {
		in := func(a args) args { return with(a, "encoding", label) }
		path := b.Write("a.csv", "1,"+c.stored+"\r\n")
		testkit.Contains(t, b.OK("read_file", at(path)), "guessed to be Windows-1252", "give encoding")
		testkit.Contains(t, b.OK("read_file", in(at(path))), "1\t1,"+c.text)
		b.OK("edit_file", in(edit(path, "1,"+c.text, c.text+",2")))
		b.OK("write_file", in(with(write(path, c.text+"\n"), "append", true)))
		b.Fails("edit_file", in(edit(path, "2", "😀")), "lacks")
		b.Holds(path, c.stored+",2\r\n"+c.stored+"\r\n")
		b.OK("write_file", in(write(label+".txt", c.text)))
		b.Holds(label+".txt", c.stored)
	}
	b.Fails("read_file", with(at("a.csv"), "encoding", "klingon"), "not known", "shift_jis")
	b.Fails("edit_file", with(edit(b.Write("cut.txt", "a\x93"), "a", "b"), "encoding", "sjis"), "in another encoding")
	b.Fails("write_file", with(write(b.Write("a.bin", "\x00\x01"), "a"), "encoding", "latin1"), "binary")
	testkit.Contains(t, b.OK("read_file", with(at(b.Write("marked.txt", "\uFEFFé")), "encoding", "gbk")), "1\té")
}
