package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func TestThePersonSeesAndFreesWhatFillsTheUndoStore(t *testing.T) {
	p := newPerson(t)
	cmd := exec.Command(filepath.Join(built, "filesystem-bridge"), "--read-only=false", p.Dir)
	cmd.Env = append(p.Env(), "UNDO_MAX_SIZE=5MB")
	b := bridgetest.Connect(p.World, cmd, "")
	b.OK("delete_file", bridgetest.Args{"path": p.Write("huge.bin", strings.Repeat("x", 5<<20-10_000))})
	overwrite := bridgetest.Args{"path": p.Write("small.txt", strings.Repeat("x", 100_000)), "content": "new"}
	b.OK("write_file", overwrite)

	deleteLarge := bridgetest.Args{"path": p.Write("large.bin", strings.Repeat("x", 1<<20))}
	b.Fails("delete_file", deleteLarge, "drawbridge changes --largest", "drawbridge changes --drop ID", "for good")
	testkit.Contains(t, p.runs("changes", "--largest", "-n", "1"), "KEPT", "4.99MiB", "huge.bin")
	testkit.Contains(t, p.runs("changes", "--drop", "1"), "4.99MiB")
	listed := p.runs("changes", "--json")
	testkit.Equal(t, gjson.Get(listed, "#.keptBytes").Raw, "[100000,0]")
	testkit.Equal(t, gjson.Get(listed, "1.dropped").Bool(), true)
	testkit.Contains(t, p.expect(1, []string{"changes", "--drop", "1"}), "keeps no files")

	b.Fails("undo_change", bridgetest.Args{"changeId": "1"}, "dropped")
	testkit.Contains(t, b.OK("delete_file", deleteLarge), "[change 3]")
	b.OK("undo_change", bridgetest.Args{"changeId": "2"})
	p.Holds("small.txt", strings.Repeat("x", 100_000))
	var recorded []string
	for _, entry := range b.Chain() {
		if entry.Tool == "changes --drop" {
			recorded = append(recorded, entry.Kind)
		}
	}
	testkit.Equal(t, recorded, []string{"start", "end"})
}
