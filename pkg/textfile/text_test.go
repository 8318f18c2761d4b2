package textfile

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestReplaceKeepsLineEndings(t *testing.T) {
	for _, c := range []struct{ content, old, replacement, want string }{
		{"a\r\nb\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\n"},
		{"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		{"a\r\nb\r\n", "\nb", "", "a\r\n"},
		{"a\r\nb\r\n", "a", "x\r\ny", "x\r\ny\r\nb\r\n"},
		{"a\nb\n", "a\r\nb", "a\r\nx\r\nb", "a\nx\nb\n"},
		{"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nb\nX\nd", "a\r\nb\nX\r\nd\n"},
		{"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "A\nb\nc\nD", "A\r\nb\nc\r\nD\n"},
		{"a\r\nb\n", "b", "x\ny", "a\r\nx\ny\n"},
		{"a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"},
		{"a\rb\r\r\nc", "c", "d", "a\rb\r\r\nd"},
		{"price", "price", `$1 $& \1 ${0}`, `$1 $& \1 ${0}`},
		{"é", "é", "è", "è"},
		{"", "", "first", "first"},
	} {
		got, _, err := Replace(t.Context(), c.content, Replacement{Old: c.old, New: c.replacement}, math.MaxInt)
		if got != c.want || err != nil {
			t.Errorf("%q with %q as %q gave %q and %v, want %q", c.content, c.old, c.replacement, got, err, c.want)
		}
	}
}

func TestReplaceAgreesWithTheLibraryOnEitherEnding(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func(most int) (text string) {
		for range random.IntN(most + 1) {
			text += []string{"a", "b", "\n", "語", " "}[random.IntN(5)]
		}
		return text
	}
	for range 5000 {
		r := Replacement{Old: some(2) + "a" + some(1), New: some(4), All: true}
		content := some(10) + r.Old + some(10) + "\n" + some(3)
		want := strings.ReplaceAll(content, r.Old, r.New)
		for _, form := range []func(string) string{ToLF, ToCRLF} {
			got, matches, err := Replace(t.Context(), form(content), r, math.MaxInt)
			if got != form(want) || matches != strings.Count(content, r.Old) || err != nil {
				t.Fatalf("%q with %+v gave %q and %v, want %q", form(content), r, got, err, form(want))
			}
		}
	}
}

func TestAFailedMatchShowsWhereToLook(t *testing.T) {
	const content = "package main\n\nfunc add(a, b int) int {\n\treturn a + b\n}\n\n" +
		"func sub(a, b int) int {\n\treturn a - b\n}\naaa\n"
	for old, want := range map[string][]string{
		"a, b int": {"2 places", "line 3: func add", "line 7: func sub"},
		"aa":       {"2 places", "line 10: aaa"},
		"func sub(a, b int) int {\n    return a": {
			"other spaces", "text:\nline 7: func sub(a, b int) int {\nline 8: \treturn a - b",
		},
		"func add(x, y int) int {": {"text:\nline 3: func add"},
		"4\t\treturn a + b":        {"line numbers", "line 4: "},
		"zzz qqq":                  {"nothing in the file is like it"},
		"":                         {"oldText is empty"},
	} {
		_, _, err := Replace(t.Context(), content, Replacement{Old: old, New: "?"}, math.MaxInt)
		testkit.Fails(t, err, want...)
		firstLine, _, _ := strings.Cut(err.Error(), "\n")
		testkit.Omits(t, firstLine, "func", "return", "aaa")
	}
}

func TestReplaceStopsAtItsLimit(t *testing.T) {
	r := Replacement{Old: "a", New: strings.Repeat("b", 1<<20), All: true}
	_, _, err := Replace(t.Context(), strings.Repeat("a", 1<<20), r, 4<<20)
	testkit.Equal(t, errors.Is(err, ErrTooLong), true)
}

func TestEveryEncodingComesBackByteForByte(t *testing.T) {
	highBytes := "x"
	for b := byte(0x80); b != 0; b++ {
		highBytes += string([]byte{b, ' '})
	}
	for data, want := range map[string]string{
		"café": "UTF-8", "\xEF\xBB\xBFcafé": "UTF-8 with BOM", "café café \xE9": "UTF-8",
		"caf\xE9": "Windows-1252", highBytes: "Windows-1252",
		"\xFF\xFEc\x00\xE9\x00=\xD8\x00\xDE\xFD\xFF": "UTF-16LE", "\xFE\xFF\x00c\x00\xE9": "UTF-16BE",
		"\x1B[31mred": "UTF-8",
	} {
		decoded, encoding, err := Decode([]byte(data))
		testkit.Check(t, err)
		again, err := encoding.Encode(decoded)
		testkit.Check(t, err)
		testkit.Equal(t, []string{encoding.Name, string(again)}, []string{want, data})
	}
	for data, want := range map[string]string{
		"a\x00b": "binary", "%PDF-1.7\n": "binary", "\xFF\xD8\xFF\x01\x02": "binary",
		"\xFF\xFE\x00\x00a\x00\x00\x00": "binary",
		"\xFF\xFEa\x00b":                "damaged", "\xFF\xFE\x00\xD8a\x00": "damaged",
	} {
		_, _, err := Decode([]byte(data))
		testkit.Fails(t, err, want)
	}
}

func TestDiffHasTheFilesOwnLineNumbers(t *testing.T) {
	var before strings.Builder
	for n := range 200 {
		fmt.Fprintf(&before, "line %d\r\n", n+1)
	}
	after := strings.NewReplacer("line 100\r\n", "new\r\nnewer\r\n", "line 150\r\n", "").Replace(before.String())
	testkit.Equal(t, Diff("f", before.String(), after, 1000), "--- f\n+++ f\n"+
		"@@ -97,7 +97,8 @@\n line 97\n line 98\n line 99\n-line 100\n+new\n+newer\n line 101\n line 102\n line 103\n"+
		"@@ -147,7 +148,6 @@\n line 147\n line 148\n line 149\n-line 150\n line 151\n line 152\n line 153\n")
	testkit.Equal(t, Diff("f", "\na\n", "\nb\n", 1000), "--- f\n+++ f\n@@ -1,2 +1,2 @@\n \n-a\n+b\n")
	testkit.Contains(t, Diff("f", before.String(), strings.ToUpper(before.String()), 100), "the diff is cut")

	long := strings.Repeat("x", 100_000)
	testkit.Contains(t, Diff("f", long+"old"+long, long+"new"+long, 2000), "xoldx", "xnewx")
}
