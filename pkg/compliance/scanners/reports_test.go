package scanners

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/wire"
)

// describe returns a line for each finding, sorted.
func describe(findings []Finding) []string {
	var lines []string
	for _, f := range findings {
		line := fmt.Sprintf("%s:%d %s %s (%s)", f.File, f.Line, f.Rule, cmp.Or(f.Severity, "unrated"), f.Subject)
		if f.Upgrade != nil {
			line += fmt.Sprint(" ", *f.Upgrade)
		}
		lines = append(lines, strings.TrimSpace(line+" "+f.Waiver))
	}
	slices.Sort(lines)
	return lines
}

func TestSeverityOfScore(t *testing.T) {
	for score, want := range map[float64]string{
		9: "critical", 8.9: "high", 7: "high", 6.9: "medium",
		4: "medium", 3.9: "low", 0.1: "low", 0: "info", -1: "info",
	} {
		testkit.Equal(t, severityOfScore(score), want)
	}
}

func TestCheckovsReport(t *testing.T) {
	reports, ok := parseCheckov([]byte(`{"summary": {"checkov_version": "3.2"}, "results": {
		"parsing_errors": ["/tmp/files/bad.tofu.drawbridge.tf"],
		"skipped_checks": [{"check_id": "C", "file_path": "/pod.json", "file_line_range": [2, 2], "resource": "p"}],
		"failed_checks": [
			{"check_id": "A", "file_path": "/a.tofu.drawbridge.tf", "resource": "v[\"prod\"]"},
			{"check_id": "A", "file_path": "/a.tofu.drawbridge.tf", "resource": "v[\"prod\"]"},
			{"check_id": "B", "file_path": "/b.tf", "file_line_range": [7, 9], "resource": "v[\"Hunter2\"]"}]}}`))
	testkit.Equal(t, ok, true)
	s := &workspace{scan: &scan{Result: &Result{Status: Status{Checked: 4}}}, sampleFolder: "sample/"}
	s.readCheckov(reports, map[string]infrastructureFile{"pod.json": {content: "{}\n"}})
	testkit.Equal(t, describe(s.Findings), []string{
		`a.tofu:1 A unrated (v["prod"])`,
		"b.tf:7 B unrated (v[…])",
		"pod.json:1 C unrated (p) a checkov:skip comment",
	})
	testkit.Equal(t, s.Gaps, []Gap{{File: "bad.tofu", Reason: "checkov could not parse it"}})
	testkit.Equal(t, s.Checked, 3)
	testkit.Equal(t, s.Version, "3.2")
	testkit.Omits(t, fmt.Sprint(s.Evidence), "Hunter2", "drawbridge", "/tmp")

	for output, want := range map[string]bool{"": false, "{}": false, "[]": false, `{"checkov_version": "3"}`: true} {
		_, ok := parseCheckov([]byte(output))
		testkit.Equal(t, ok, want)
	}
}

func TestAHistoryYieldsJustItsAddedLines(t *testing.T) {
	const limit = 100_000
	random := rand.New(rand.NewPCG(1, 2))
	// Added lines may look like headers, or be longer than the reader's buffer.
	texts := []string{"x", "", "++ b/other", "commit 0", "@@ -1 +1 @@", strings.Repeat("+", 70_000)}
	headers := map[string]string{"a.go": "b/a.go", "a b": "b/a b\t", "é": `"b/\303\251"`}
	names := slices.Sorted(maps.Keys(headers))
	summarize := func(piece wire.Piece, isWhole bool) string {
		if !isWhole {
			piece.Text = nil
		}
		return fmt.Sprintf("%s %s:%d %x", piece.Commit, piece.Path, piece.FirstLine, sha256.Sum256(piece.Text))
	}
	var log strings.Builder
	var want, got []string
	for commit := range 100 {
		piece := wire.Piece{Commit: strconv.Itoa(commit), Path: names[random.IntN(len(names))], FirstLine: commit + 1}
		fmt.Fprintf(&log, "commit %d\n\n--- /dev/null\n+++ %s\n", commit, headers[piece.Path])
		count := random.IntN(4)
		fmt.Fprintf(&log, "@@ -1 +%s @@ a + b\n", strings.TrimSuffix(fmt.Sprint(piece.FirstLine, ",", count), ",1"))
		log.WriteString("-removed\n\\ No newline at end of file\n")
		for range count {
			line := texts[random.IntN(len(texts))] + "\n"
			log.WriteString("+" + line)
			piece.Text = append(piece.Text, line...)
		}
		if count > 0 {
			want = append(want, summarize(piece, len(piece.Text) <= limit))
		}
	}
	testkit.Check(t, readAdditions(strings.NewReader(log.String()), limit, func(piece wire.Piece, isWhole bool) error {
		got = append(got, summarize(piece, isWhole))
		return nil
	}))
	testkit.Equal(t, got, want)
}

func TestAFindingsIDIsPinnedAndIgnoresItsLine(t *testing.T) {
	for _, line := range []int{1, 50} {
		f := Finding{Rule: "r", File: "f", Line: line, identity: "i"}
		result := &Result{Status: Status{Scanner: Gitleaks}, Findings: []Finding{f, f}}
		result.identify()
		testkit.Equal(t, result.Findings[0].ID, "99de8adf99d1dea8")
		testkit.Equal(t, result.Findings[1].ID, "16defce16d35e33b")
	}
}

func TestCompareVersions(t *testing.T) {
	ascending := []string{"", "0.9", "1.2", "v1.2.1", "1.10.0", "2", "100000000000000000000"}
	for i, a := range ascending {
		for j, b := range ascending {
			testkit.Equal(t, cmp.Compare(CompareVersions(a, b), 0), cmp.Compare(i, j))
		}
	}
}
