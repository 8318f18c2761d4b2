package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// cachedTexts returns all that the cache has.
func cachedTexts(b *bridgetest.Bridge) (all string) {
	paths, _ := filepath.Glob(filepath.Join(b.State(), "cache", "documents-v1", "texts", "*"))
	for _, path := range paths {
		text, _ := os.ReadFile(path) // It may just have been dropped.
		all += string(text)
	}
	return all
}

func TestASearchLooksInsideDocumentsAndGivesThePlace(t *testing.T) {
	b := start(t)
	b.Write("SCAN.PDF", pdfOf("", "first", "", "the needle"))
	b.Write("blank.pdf", pdfOf("", ""))
	b.Write("notes.docx", "a needle in what is only text")
	b.OK("write_file", args{"path": "letter.docx", "content": "Hello\n\nA **nee**dle here"})
	b.OK("write_file", args{"path": "list.xlsx", "content": "a,b\n1,2,needle\n"})
	search := startAlso(b.World, "search")
	for range 2 {
		testkit.Equal(t, search.OK("grep_search", args{"pattern": "needle"}), `SCAN.PDF:6:[page 3] the needle
letter.docx:2:A needle here
list.xlsx:5:[Sheet1!C2] row 2:	1	2	needle
notes.docx:1:a needle in what is only text
[skipped: 1 scanned, encrypted or unreadable documents (blank.pdf); 1 in part, where scanned or cut (SCAN.PDF)]`)
	}
	testkit.Contains(t, b.OK("read_file", args{"path": "SCAN.PDF", "offset": 6}), "6\tthe needle")
	testkit.Contains(t, b.OK("read_file", args{"path": "list.xlsx", "range": "Sheet1!C2"}), "row 2:\tneedle")
	testkit.Contains(t, search.OK("grep_search", args{"pattern": "needle", "glob": "*.pdf"}), "SCAN.PDF:6:")
	testkit.Contains(
		t,
		search.OK("grep_search", args{"pattern": "row|columns|page 1", "glob": "*.{pdf,xlsx}"}),
		"No matches",
	)
	search.Fails("grep_search", args{"pattern": "x", "path": "blank.pdf"}, "scanned")
	search.Fails(
		"replace_in_files",
		args{"pattern": "needle", "replacement": "pin", "path": "letter.docx"},
		"edit_file",
	)
}

func TestACachedTextGoesWithItsDocumentAndObeysThePolicy(t *testing.T) {
	b := start(t)
	for i := range 40 { // These are enough to be indexed.
		b.OK("write_file", args{"path": fmt.Sprintf("%d.docx", i), "content": fmt.Sprint("filler ", i)})
	}
	b.OK("write_file", args{"path": "private/pay.docx", "content": "salary one"})
	search := startAlso(b.World, "search")
	grep := func(pattern string) string { return search.OK("grep_search", args{"pattern": pattern}) }
	testkit.Contains(t, grep("salary"), "salary one")
	testkit.Contains(t, cachedTexts(b), "salary one")

	denied := startAlso(b.World, "search", "DENIED_PATHS="+b.Path("private"))
	testkit.Contains(t, denied.OK("grep_search", args{"pattern": "salary"}), "No matches")

	testkit.Contains(t, grep("bonus"), "No matches")
	b.OK("edit_file", args{"path": "private/pay.docx", "edits": []args{{"oldText": "one", "newText": "bonus"}}})
	testkit.Contains(t, grep("bonus"), "salary bonus")
	b.OK("delete_file", args{"path": "private/pay.docx"})
	testkit.Eventually(t, "the texts are dropped", func() bool { return !strings.Contains(cachedTexts(b), "salary") })
	testkit.Contains(t, cachedTexts(b), "filler 7")
}

func TestALongDocumentComesInPagesThatFitTogether(t *testing.T) {
	b := start(t)
	var csv strings.Builder
	for row := 1; row <= 9000; row++ {
		fmt.Fprintf(&csv, "item %d,%d\n", row, row*2)
	}
	b.OK("write_file", args{"path": "long.xlsx", "content": csv.String()})
	testkit.Contains(t, b.OK("read_file", args{"path": "long.xlsx", "limit": 3}),
		"3\trow 1:\titem 1\t2\n[partial: lines 1 to 3 of ", "; continue with offset=4]")
	b.Write("large.pdf", pdfOf("", "first", "second", "third"+strings.Repeat(") Tj (", 1<<19)))
	testkit.Contains(t, b.OK("read_file", args{"path": "large.pdf", "limit": 2}), "2\tfirst\n", "of a longer text")
	testkit.Contains(t, b.OK("read_file", args{"path": "large.pdf", "offset": 3}), "6\tthird")
	testkit.Contains(t, b.OK("read_file", args{"path": "long.xlsx", "offset": 4, "limit": 1}), "4\trow 2:\titem 2\t4\n")
	testkit.Contains(t, b.OK("read_file", args{"path": "long.xlsx", "offset": -1}), "9002\trow 9000:")
	testkit.Contains(
		t,
		b.OK("read_file", args{"path": "long.xlsx", "range": "8000:8000"}),
		"row 8000:\titem 8000\t16000",
	)
	found := startAlso(b.World, "search").OK("grep_search", args{"pattern": `\b17998\b`})
	testkit.Contains(t, found, "long.xlsx:9001:[Sheet1!B8999]")
}
