package files

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// newService returns a Service whose replies have room for budget bytes of content.
func newService(t *testing.T, budget int) (*testkit.World, *Service) {
	t.Helper()
	w := testkit.NewWorld(t)
	p := policy.New(policy.Settings{
		Home:         w.State(),
		AllowedPaths: []string{w.Dir},
		MaxFileSize:  1 << 20,
		UndoMaxSize:  1 << 30,
		UndoDays:     30,
	})
	return w, New(p, undo.Open(p, audit.Open(w.State())), noteRoom+budget)
}

func TestAPageOfAListSaysHowToContinue(t *testing.T) {
	for _, c := range []struct {
		page   Page
		budget int
		want   string
	}{
		{Page{Limit: 9}, 99, "a\nb\nc"},
		{Page{Offset: 1, Limit: 1}, 99, "b\n[letters 2-2 of 3; continue with offset=2]"},
		{Page{Limit: 9}, 3, "a\nb\n[letters 1-2 of 3; continue with offset=2]"},
		{Page{Offset: 3, Limit: 9}, 99, "\n[offset 3 is past the last of 3 letters]"},
	} {
		var out strings.Builder
		c.page.Write(&out, 3, c.budget, "letters", func(i int) string { return "abc"[i : i+1] })
		testkit.Equal(t, out.String(), c.want)
	}
}

func TestARangePicksLines(t *testing.T) {
	w, s := newService(t, 100)
	for _, c := range []struct {
		content string
		lines   Range
		want    string
	}{
		{"", Range{}, "[the file is empty]"},
		{"", Range{Offset: -3}, "[the file is empty]"},
		{"a\nb\nc\n", Range{Offset: 2, Limit: 1}, "2\tb\n[partial: lines 2 to 2 of 3; continue with offset=3]"},
		{"a\nb\nc\n", Range{Offset: -2}, "2\tb\n3\tc"},
		{"a\nb", Range{Offset: -9}, "1\ta\n2\tb"},
		{"abc\nd", Range{Column: 3}, "1\tc\n2\td"},
		{"a\r\nb", Range{}, "[PATH, CRLF]\n1\ta\n2\tb"},
		{"caf\xe9", Range{}, "[PATH, guessed to be Windows-1252; if it is garbled, give encoding, " +
			"such as shift_jis, gbk or windows-1250]\n1\tcafé"},
		{"\xFF\xFEa\x00\n\x00b\x00", Range{Offset: -1}, "[PATH, UTF-16LE]\n2\tb"},
	} {
		path := w.Write("f", c.content)
		content, err := s.Read(t.Context(), path, View{}, c.lines)
		testkit.Check(t, err)
		testkit.Equal(t, strings.ReplaceAll(content.Text, path, "PATH"), c.want)
	}
	_, err := s.Read(t.Context(), w.Write("f", "a\nb\n"), View{}, Range{Offset: 3})
	testkit.Fails(t, err, "past the end", "has 2 lines")
}

// readAllPages follows the note at the end of each page, and returns the lines that the pages add up to.
func readAllPages(t *testing.T, s *Service, path string) (lines []string) {
	t.Helper()
	continuation := regexp.MustCompile(`continue with offset=(\d+)(?:, column=(\d+))?`)
	for next := (Range{}); ; {
		content, err := s.Read(t.Context(), path, View{}, next)
		testkit.Check(t, err)
		page, note, isPartial := strings.Cut(content.Text, "\n[partial")
		if len(page) > int(s.budget) {
			t.Fatalf("a page has %d bytes, want at most %d", len(page), s.budget)
		}
		for numbered := range strings.SplitSeq(page, "\n") {
			number, text, _ := strings.Cut(numbered, "\t")
			if number != strconv.Itoa(len(lines)) { // A line that was cut goes on under the same number.
				lines = append(lines, "")
			}
			testkit.Equal(t, number, strconv.Itoa(len(lines)))
			lines[len(lines)-1] += text
		}
		if !isPartial {
			return lines
		}
		found := continuation.FindStringSubmatch(note)
		next.Offset, _ = strconv.Atoi(found[1])
		next.Column, _ = strconv.Atoi(found[2])
	}
}

func TestThePagesOfAFileAddUpToIt(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 5))
		w, s := newService(t, 20+random.IntN(100))
		characters := []string{"a", "é", "語", "😀"}
		lines := make([]string, 1+random.IntN(15))
		for i := range lines {
			for range random.IntN(3) * random.IntN(30) {
				lines[i] += characters[random.IntN(len(characters))]
			}
		}
		path := w.Write("f", strings.Join(lines, "\n")+"\n")
		testkit.Equal(t, readAllPages(t, s, path), lines)
	}
}

func TestALargeFileGetsTheRoomThatSmallOnesLeave(t *testing.T) {
	const budget = 3000
	w, s := newService(t, budget)
	paths := []string{w.Write("large", strings.Repeat("line\n", 2000)), w.Write("small", "whole"), "missing"}
	text, err := s.ReadMany(t.Context(), paths)
	testkit.Check(t, err)
	testkit.Contains(t, text, "[partial: lines 1 to ", "1\twhole", "==> missing <==\nerror: ")
	if len(text) < budget*2/3 || len(text) > budget {
		t.Fatalf("the reply has %d bytes, want nearly %d", len(text), budget)
	}
}

func TestChangesArePagedWhateverTheBudget(t *testing.T) {
	for _, c := range []struct {
		budget int
		want   string
	}{
		{budget: 10_000, want: "3 2 | 1 |"},
		{budget: 10, want: "3 | 2 | 1 |"},
	} {
		w, s := newService(t, c.budget)
		for i := range 3 {
			_, err := s.MakeFolder(t.Context(), w.Path(fmt.Sprint("folder", i)))
			testkit.Check(t, err)
		}
		var listed []string
		for page := (Page{Limit: 2}); ; {
			changes, err := s.Changes(t.Context(), "", page)
			testkit.Check(t, err)
			for _, change := range changes.Changes {
				listed = append(listed, change.ID)
			}
			listed = append(listed, "|")
			if changes.NextOffset == 0 {
				break
			}
			page.Offset = changes.NextOffset
		}
		testkit.Equal(t, strings.Join(listed, " "), c.want)
	}
}
