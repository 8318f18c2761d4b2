package audit

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// A chain is a log under test, with ways to damage it.
type chain struct {
	*testkit.World
	log *Log
}

func newChain(t *testing.T, entries int) chain {
	t.Helper()
	w := testkit.NewWorld(t)
	c := chain{w, Open(w.State())}
	t.Cleanup(func() { _ = c.log.Sync() })
	c.append(entries)
	return c
}

func (c chain) append(entries int) {
	for i := range entries {
		_, err := c.log.Append(KindCall, "read_file", map[string]any{"n": i, "text": "é\n\"x\""})
		testkit.Check(c.T, err)
	}
}

func (c chain) verify() Report { return Verify(c.T.Context(), c.log.dir) }

func (c chain) edit(change func(lines []string) []string) {
	first := fileName(c.log.dir, 1)
	c.Write(first, strings.Join(change(slices.Collect(strings.Lines(c.Read(first)))), ""))
}

func (c chain) editHead(change func(*head)) {
	path := filepath.Join(c.log.dir, headName)
	h, _ := readHead(strings.NewReader(c.Read(path)))
	change(&h)
	c.Write(path, string(h.bytes()))
}

// rehash is the documented rule, written without this package's code.
func rehash(line string) string {
	covered := line[:strings.LastIndex(line, `,"hash":"`)]
	return fmt.Sprintf("%s,\"hash\":\"%x\"}\n", covered, sha256.Sum256([]byte(covered)))
}

func TestTheStoredFormatIsFixed(t *testing.T) {
	entry := Entry{
		Version:  1,
		Seq:      1,
		Time:     "2026-01-02T03:04:05.006Z",
		Kind:     KindCall,
		Tool:     "read_file",
		Data:     []byte(`{"a":"é"}`),
		PrevHash: genesis,
	}
	line, err := entry.seal()
	testkit.Check(t, err)
	want := rehash(
		`{"v":1,"seq":1,"ts":"2026-01-02T03:04:05.006Z","kind":"call","tool":"read_file","data":{"a":"é"},` +
			`"prevHash":"` + genesis + `","hash":""}`,
	)
	testkit.Equal(t, string(line), want)
	testkit.Equal(t, string(head{1, genesis, 2, 3, 4, 5}.bytes()),
		"v1 00000000000000000001 "+genesis+" 000002 00000000000000000003 00000000000000000004 00000000000000000005\n")
}

func TestTamperingIsNamedAndStaysVisible(t *testing.T) {
	change := func(line string) string { return strings.Replace(line, "read_file", "read_fine", 1) }
	for name, c := range map[string]struct {
		edit    func([]string) []string
		line    int
		problem string
	}{
		"changed":       {func(l []string) []string { l[2] = change(l[2]); return l }, 3, "was changed"},
		"rehashed":      {func(l []string) []string { l[2] = rehash(change(l[2])); return l }, 4, "line before it"},
		"last rehashed": {func(l []string) []string { l[4] = rehash(change(l[4])); return l }, 5, "head records"},
		"removed":       {func(l []string) []string { return slices.Delete(l, 1, 2) }, 2, "entry 3 where entry 2"},
		"first removed": {func(l []string) []string { return l[1:] }, 1, "entry 2 where entry 1"},
		"reordered":     {func(l []string) []string { l[1], l[3] = l[3], l[1]; return l }, 2, "reordered"},
		"repeated":      {func(l []string) []string { return slices.Insert(l, 2, l[1]) }, 3, "entry 2 where entry 3"},
		"garbled":       {func(l []string) []string { l[1] = l[1][:40] + "\n"; return l }, 2, "not an audit entry"},
		"text added":    {func(l []string) []string { return slices.Insert(l, 3, "note\n") }, 4, "not an audit entry"},
		"tail cut":      {func(l []string) []string { return l[:3] }, 4, "2 of 5 entries are gone"},
		"cut mid-line":  {func(l []string) []string { l[4] = l[4][:40]; return l }, 5, "tail was cut"},
		"emptied":       {func([]string) []string { return nil }, 1, "5 of 5"},
	} {
		t.Run(name, func(t *testing.T) {
			chain := newChain(t, 5)
			chain.edit(c.edit)
			report := chain.verify()
			testkit.Equal(t, []any{report.Status, report.FirstBrokenLine}, []any{Fail, c.line})
			testkit.Contains(t, report.Problem, c.problem)
			chain.append(2)
			testkit.Equal(t, chain.verify().Status, Fail)
		})
	}
}

func TestALostHeadIsNotHealed(t *testing.T) {
	c := newChain(t, 5)
	c.edit(func(l []string) []string { return l[:3] })
	testkit.Check(t, os.Remove(filepath.Join(c.log.dir, headName)))
	testkit.Contains(t, c.verify().Problem, `"head"`)
	c.append(1)
	testkit.Contains(t, c.verify().Problem, `"head" was missing`)
}

func TestCrashesAreNotTampering(t *testing.T) {
	for name, c := range map[string]struct {
		crash func(chain)
		note  string
	}{
		"torn line": {func(c chain) {
			c.edit(func(l []string) []string { return append(l, `{"v":1,"seq":4,"ts":"20`) })
		}, "line 4"},
		"head not moved": {func(c chain) {
			path := filepath.Join(c.log.dir, headName)
			old := c.Read(path)
			c.append(1)
			c.Write(path, old)
		}, ""},
		"power cut": {func(c chain) {
			c.edit(func(l []string) []string { return append(l[:1], "\x00\x00\x00") })
			c.editHead(func(h *head) { h.synced, h.written = 1, 1 })
		}, "did not reach the disk"},
	} {
		t.Run(name, func(t *testing.T) {
			chain := newChain(t, 3)
			testkit.Check(t, chain.log.Sync())
			c.crash(chain)
			for range 2 {
				report := chain.verify()
				testkit.Equal(t, []string{report.Status, report.Problem}, []string{Pass, ""})
				testkit.Contains(t, strings.Join(report.Notes, "\n"), c.note)
				chain.append(2)
			}
		})
	}
}

func TestARestartDoesNotExcuseTheLossOfSyncedEntries(t *testing.T) {
	c := newChain(t, 3)
	testkit.Check(t, c.log.Sync())
	c.edit(func(l []string) []string { return l[:2] })
	c.editHead(func(h *head) { h.written = 1 })
	testkit.Contains(t, c.verify().Problem, "tail was cut")
}

func TestACopyThroughWindowsStillVerifies(t *testing.T) {
	c := newChain(t, 3)
	c.edit(func(l []string) []string {
		return []string{"\uFEFF", strings.ReplaceAll(strings.Join(l, ""), "\n", "\r\n"), "\r\n"}
	})
	c.append(1)
	report := c.verify()
	testkit.Equal(t, []any{report.Status, report.Entries}, []any{Pass, int64(4)})
}

func TestManyWritersShareOneChainAcrossFiles(t *testing.T) {
	c := newChain(t, 0)
	var writers sync.WaitGroup
	for range 4 {
		other := chain{c.World, Open(c.State())}
		other.log.fileSize = 10_000
		writers.Go(func() {
			other.append(50)
			testkit.Check(t, other.log.Sync())
		})
	}
	writers.Wait()
	report := c.verify()
	testkit.Equal(t, []any{report.Status, report.Entries}, []any{Pass, int64(200)})
	latest, _, err := Latest(c.log.dir, 100, func(Entry) bool { return true })
	testkit.Check(t, err)
	testkit.Equal(t, []int64{latest[0].Seq, latest[99].Seq}, []int64{101, 200})

	files := chainFiles(c.log.dir)
	for _, gone := range []chainFile{files[len(files)-1], files[1], files[0]} {
		testkit.Check(t, os.Remove(gone.path))
		report := c.verify()
		testkit.Equal(t, []string{report.Status, report.File}, []string{Fail, gone.path})
		testkit.Contains(t, report.Problem, "whole file")
	}
}
