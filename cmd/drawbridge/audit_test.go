package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

func (p *person) chainFile(number int) string {
	return filepath.Join(p.State(), "audit", fmt.Sprintf("%06d.jsonl", number))
}

func readTimes(b *bridgetest.Bridge, times int) {
	for range times {
		b.OK("list_directory", object{"path": "."})
	}
}

// startNextChainFile moves the head on, as a writer does after 16 MB.
func (p *person) startNextChainFile() {
	const file, size = 3, 4
	path := filepath.Join(p.State(), "audit", "head")
	fields := strings.Fields(p.Read(path))
	number, err := strconv.Atoi(fields[file])
	testkit.Check(p.T, err)
	fields[file], fields[size] = fmt.Sprintf("%06d", number+1), strings.Repeat("0", 20)
	p.Write(path, strings.Join(fields, " ")+"\n")
}

// fillChainFiles adds files of two entries each. No bridge runs meanwhile, since it would write the head too.
func (p *person) fillChainFiles(count int) {
	for range count {
		if _, err := os.Stat(filepath.Join(p.State(), "audit", "head")); err == nil {
			p.startNextChainFile()
		}
		b := p.connect("filesystem")
		readTimes(b, 2)
		testkit.Check(p.T, b.Close())
	}
}

func TestVerifyReportsEachSoundStretch(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	b := p.connect("filesystem")
	readTimes(b, 8)
	testkit.Check(t, b.Close())
	lines := strings.SplitAfter(p.Read(p.chainFile(1)), "\n")
	lines[5] = strings.Replace(lines[5], "list_directory", "read_file", 1)
	p.Write(p.chainFile(1), strings.Join(slices.Insert(lines, 2, "junk\n"), ""))

	testkit.Contains(t, p.fails("audit", "verify"),
		"FAIL: "+p.chainFile(1)+" line 3 is not an audit entry",
		"Also broken: "+p.chainFile(1)+" line 7 was changed",
		"entries 1 to 2, from "+p.chainFile(1)+" line 1.",
		"entries 3 to 5, from "+p.chainFile(1)+" line 4; they follow from the stretch before",
		"entries 7 to 8, from "+p.chainFile(1)+" line 8.")
	report := p.connect("compliance").OK("compliance_verify_audit_chain", nil)
	testkit.Equal(t, gjson.Get(report, "soundStretches.#.last").Raw, "[2,5,8]")
}

func TestAnArchiveAndTheRestOfTheChainBothVerify(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.fillChainFiles(4)
	testkit.Contains(t, p.runs("audit", "archive", "old", "--keep", "2"), "Moved entries 1 to 4")
	p.Lacks(p.chainFile(2))
	testkit.Contains(t, p.runs("audit", "verify"), "PASS", "up to entry 9", "1 to 4 are in an archive")
	testkit.Contains(t, p.runs("audit", "verify", "old"), "PASS", "up to entry 4")

	testkit.Contains(t, p.runs("audit", "archive", "old"), "Moved entries 5 to 6")
	testkit.Contains(t, p.runs("audit", "verify", "old"), "PASS", "up to entry 6")
	testkit.Contains(t, p.runs("audit", "archive", "old"), "Nothing was moved")

	p.fillChainFiles(1)
	p.runs("audit", "archive", "newer")
	testkit.Contains(t, p.runs("audit", "verify", "newer"), "PASS", "1 to 6 are in an archive")
	report := p.connect("compliance").OK("compliance_verify_audit_chain", object{"logPath": "newer"})
	testkit.Equal(t, gjson.Get(report, "status").Str, "PASS")

	p.fillChainFiles(1)
	testkit.Contains(t, p.fails("audit", "archive", "old"), "does not end where these files begin")
	testkit.Contains(t, p.fails("audit", "archive", filepath.Join(p.State(), "audit")), "not an archive")
	testkit.Contains(t, p.fails("audit", "verify", p.Outside), "holds no audit chain")
	testkit.Contains(t, p.runs("audit", "verify"), "PASS")
}

func TestFilesThatAreCutOffWithoutArchivingFailVerify(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.fillChainFiles(5)
	p.runs("audit", "archive", "old", "--keep", "3")
	failsWith := func(path, content, problem string, args ...string) {
		t.Helper()
		original := p.Read(path)
		p.Write(path, content)
		if content == "" {
			testkit.Check(t, os.Remove(p.Path(path)))
		}
		testkit.Contains(t, p.fails(append([]string{"audit", "verify"}, args...)...), problem)
		p.Write(path, original)
	}
	_, secondLine, _ := strings.Cut(p.Read(p.chainFile(3)), "\n")
	failsWith(p.chainFile(3), "", "000003.jsonl line 1 is missing with its whole file")
	failsWith(p.chainFile(3), secondLine, "does not follow from the last entry that was archived")
	failsWith("old/000001.jsonl", "", "000001.jsonl line 1 is missing", "old")
	failsWith("old/000002.jsonl", "", "000002.jsonl line 1 is missing", "old")

	testkit.Check(t, os.Remove(p.chainFile(3)))
	testkit.Contains(t, p.fails("audit", "archive", "old"), "only a sound chain")
}

func TestARunOutlivesTheArchivingOfItsEntries(t *testing.T) {
	t.Parallel()
	p, scanner := newScanner(t)
	scanner.OK("compliance_scan_repo", offlineScan)
	zip := gjson.Get(scanner.OK("compliance_export_audit_packet", object{"repoPath": "."}), "zipPath").Str
	testkit.Check(t, scanner.Close())
	vouched := p.runs("compliance", "verify", zip)
	p.fillChainFiles(1)
	p.runs("audit", "archive", p.Outside)

	testkit.Equal(t, p.runs("compliance", "verify", zip), vouched)
	testkit.Contains(t, p.connect("compliance").OK("compliance_get_run", object{"repoPath": "."}), `"completed"`)
	testkit.Contains(t, p.runs("audit", "verify"), "PASS")
	testkit.Check(t, os.Truncate(filepath.Join(p.State(), "audit", "000001.evidence"), 10))
	testkit.Contains(t, p.fails("audit", "verify"), "is not what was kept")
}

func TestAJobsEndIsRecordedOnceTheChainWorksAgain(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	b := p.connect("shell")
	b.OK("run_background", object{"command": "until [ -e stop ]; do sleep 0.05; done"})
	lock := filepath.Join(p.State(), "audit", "lock")
	testkit.Check(t, os.Remove(lock))
	testkit.Check(t, os.Mkdir(lock, 0o700))
	p.Write("stop", "")
	log := filepath.Join(p.State(), "logs", "shell-bridge.log")
	testkit.Eventually(t, "a line in the log", func() bool { return strings.Contains(p.Read(log), "is a directory") })
	b.Fails("run_command", object{"command": "touch refused"}, "nothing was changed", "is a directory")

	testkit.Check(t, os.Remove(lock))
	b.OK("run_command", object{"command": "true"})
	testkit.Contains(t, p.Read(p.chainFile(1)), `"kind":"job","tool":"shell","data":{"late":"`)
	testkit.Contains(t, p.runs("audit", "verify"), "PASS", "1 entries before", "could not be written")
}
