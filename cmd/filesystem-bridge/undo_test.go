package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/files"
)

var changeID = regexp.MustCompile(`\[change (\d+)]`)

func randomCall(random *rand.Rand) (string, args) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	path := func() string { return pick("", "", "d/", "d/e/") + pick("a", "b", "wide", "old", "d", "e") }
	text := func() string {
		return pick("", "x", "é\n", "one\r\ntwo", strings.Repeat("long line\n", 900)) + pick("x", "y\n")
	}
	tool := pick("write_file", "edit_file", "edit_file", "move_file", "copy_file", "delete_file", "create_directory")
	switch tool {
	case "write_file":
		return tool, with(write(path(), text()), "append", random.IntN(3) == 0)
	case "edit_file":
		return tool, args{
			"path":  path(),
			"edits": []args{{"oldText": pick("x", "\n", "o"), "newText": pick("", "x", "é\n"), "replaceAll": true}},
		}
	case "move_file", "copy_file":
		return tool, with(transfer(path(), path()), "overwrite", random.IntN(2) == 0)
	case "delete_file":
		return tool, with(at(path()), "recursive", true)
	default:
		return tool, at(path())
	}
}

func TestAnySeriesOfChangesCanBeUndoneAndRedone(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			b, random := bridgetest.New(t), rand.New(rand.NewPCG(seed, 0))
			b.Write("wide", "\xff\xfex\x00\r\x00\n\x00o\x00")
			b.Write("d/old", "x caf\xe9\r\no\n")
			states := []testkit.Snapshot{b.Snapshot(".")}
			for len(states) <= 30 {
				if result := b.Try(randomCall(random)); !result.IsError && changeID.MatchString(result.Text()) {
					states = append(states, b.Snapshot("."))
				}
				b.Matches(".", states[len(states)-1])
			}

			b.Kill()
			b = bridgetest.Start(b.World)
			var undos []string
			for _, state := range slices.Backward(states[:len(states)-1]) {
				undos = append(undos, changeID.FindStringSubmatch(b.OK("undo_change", nil))[1])
				b.Matches(".", state)
			}
			b.Fails("undo_change", nil, "no change")
			for i, undo := range slices.Backward(undos) {
				b.OK("undo_change", args{"changeId": undo})
				b.Matches(".", states[len(undos)-i])
			}
			b.Chain()
		})
	}
}

func TestABridgeSeesAndUndoesOnlyWhatItsPolicyAllows(t *testing.T) {
	b := bridgetest.New(t)
	b.OK("write_file", write("ours.txt", "x"))
	other := bridgetest.Start(b.World, "ALLOWED_PATHS="+b.Outside)
	theirs := changeID.FindStringSubmatch(other.OK("write_file", write("theirs.txt", "x")))[1]

	listed := bridgetest.Record[files.Changes](b, "list_changes", nil).Changes
	testkit.Equal(t, len(listed), 1)
	testkit.Equal(t, listed[0].Paths, []string{b.Path("ours.txt")})
	testkit.Omits(t, b.Fails("undo_change", args{"changeId": theirs}), "theirs.txt")
	b.OK("undo_change", nil)
	b.Lacks("ours.txt")
	b.Holds(b.Outside+"/theirs.txt", "x")
}

func TestAChangeThatCouldNotBeUndoneIsRefused(t *testing.T) {
	b := bridgetest.New(t, "UNDO_MAX_SIZE=100KB")
	content := strings.Repeat("x", 200_000)
	b.Write("big.txt", content)
	b.Fails("delete_file", at("big.txt"), "UNDO_MAX_SIZE")
	b.Fails("write_file", write("big.txt", "small"), "UNDO_MAX_SIZE")
	b.Holds("big.txt", content)
}
