package audit

import (
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func anyEntry(Entry) bool { return true }

func TestLatestCountsDamagedLinesAndMentioningSkipsOthers(t *testing.T) {
	c := newChain(t, 3)
	_, err := c.log.Append(KindEvidence, "scan", map[string]string{"id": "needle"})
	testkit.Check(t, err)
	c.edit(func(lines []string) []string { return append([]string{"damaged\n"}, lines...) })

	entries, damaged, err := Latest(c.log.dir, 2, anyEntry)
	testkit.Check(t, err)
	testkit.Equal(t, damaged, 1)
	testkit.Equal(t, len(entries), 2)
	testkit.Equal(t, entries[0].Seq, 3)

	mentions, err := Mentioning(c.log.dir, "needle", 10, anyEntry)
	testkit.Check(t, err)
	testkit.Equal(t, mentions, entries[1:])
}

func TestEvidenceIsFoundAfterItsFileIsArchived(t *testing.T) {
	c := newChain(t, 0)
	c.log.fileSize = 1 // Each entry gets a file of its own.
	_, err := c.log.Append(KindEvidence, "scan", map[string]string{"id": "needle"})
	testkit.Check(t, err)
	c.append(2)
	moved, err := c.log.Archive(t.Context(), t.TempDir(), 1)
	testkit.Check(t, err)
	testkit.Equal(t, moved.Files, 2)
	testkit.Equal(t, c.verify().Archived, 2)

	mentions, err := Mentioning(c.log.dir, "needle", 10, anyEntry)
	testkit.Check(t, err)
	testkit.Equal(t, len(mentions), 1)
	testkit.Equal(t, mentions[0].Seq, 1)
}

func TestIsChainFile(t *testing.T) {
	for name, want := range map[string]bool{
		"000001.jsonl": true, "000001.evidence": true, "head": true, "archive.json": true,
		"lock": false, "a.jsonl": false,
	} {
		if got := IsChainFile(name); got != want {
			t.Errorf("IsChainFile(%q) = %v, want %v", name, got, want)
		}
	}
}

func TestNotesGoToTheirOwnCall(t *testing.T) {
	ctx, notes := WithNotes(t.Context())
	Note(ctx, "wrote", 1)
	Note(t.Context(), "elsewhere", 2)
	testkit.Equal(t, notes.All(), map[string]any{"wrote": 1})
}
