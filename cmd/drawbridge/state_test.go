package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// databases has the file of each bridge that keeps one.
var databases = map[string]string{"task": "tasks.db", "memory": "memory.db"}

var listingTools = map[string]string{"task": "list_tasks", "memory": "read_graph"}

func eachDatabase(t *testing.T, try func(t *trial, file string)) {
	t.Helper()
	for bridge, file := range databases {
		t.Run(bridge, func(t *testing.T) {
			t.Parallel()
			p := newPerson(t)
			try(&trial{person: p, writer: writers[bridge], bridge: bridge}, filepath.Join(p.State(), file))
		})
	}
}

func TestNoWriteIsLostAfterTheStateFolderGoes(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin") // Windows removes no file that is open.
	t.Parallel()
	for name, remove := range map[string]func(t *trial, file string){
		"deleted": func(t *trial, _ string) {
			testkit.Check(t.T, os.RemoveAll(t.State()))
			t.acknowledged = nil
		},
		"replaced by a copy": func(t *trial, _ string) {
			testkit.Check(t.T, os.Rename(t.State(), t.State()+".old"))
			t.does("cp", "-R", t.State()+".old", t.State())
		},
		"only the file deleted": func(t *trial, file string) {
			testkit.Check(t.T, os.Remove(file))
			t.acknowledged = nil
		},
		"only the log deleted": func(t *trial, file string) { testkit.Check(t.T, os.Remove(file+"-wal")) },
	} {
		t.Run(name, func(t *testing.T) {
			eachDatabase(t, func(t *trial, file string) {
				bridges := []*bridgetest.Bridge{t.connect(t.bridge), t.connect(t.bridge)}
				for _, b := range bridges {
					t.writes(b)
				}
				remove(t, file)
				for _, b := range bridges {
					b.Fails(t.tool, t.store("refused"), file, "was deleted or replaced")
					t.writes(b)
				}
				t.check(bridges[0])
			})
		})
	}
}

func TestAnOldLogIsNotAppliedToABackup(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	eachDatabase(t, func(t *trial, file string) {
		first := t.connect(t.bridge)
		t.writes(first)
		testkit.Check(t.T, first.Close())
		backup := t.Write("backup", t.Read(file))
		b := t.connect(t.bridge)
		b.OK(t.tool, t.store("after the backup"))
		testkit.Check(t.T, os.Rename(backup, file))

		for range 2 {
			b.Fails(t.tool, t.store("refused"), "was deleted or replaced", file+"-wal")
		}
		testkit.Check(t.T, os.Remove(file+"-wal"))
		testkit.Check(t.T, os.Remove(file+"-shm"))
		b.Fails(t.tool, t.store("refused"), "was deleted or replaced")
		t.check(b)
	})
}

// The folder is moved and not deleted, so that every acknowledged write must be in one of the folders.
func TestRaceOfWritesWithTheStateFolderGoing(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p, w := newPerson(t), writers["memory"]
	bridges := []*bridgetest.Bridge{p.connect("memory"), p.connect("memory")}
	for round := range testkit.Rounds(40, 2000) {
		var acknowledged [2][]string
		var all sync.WaitGroup
		for i, b := range bridges {
			all.Go(func() {
				for call := range 4 {
					word := fmt.Sprintf("word%dx%dx%dz", round, i, call)
					if result, err := b.Call(t.Context(), w.tool, w.store(word)); err == nil && !result.IsError {
						acknowledged[i] = append(acknowledged[i], word)
					}
				}
			})
		}
		time.Sleep(time.Duration(round%50) * 200 * time.Microsecond)
		moved := filepath.Join(p.Home, "moved")
		testkit.Check(t, os.Rename(p.State(), moved))
		all.Wait()

		var stored strings.Builder
		for _, folder := range []string{moved, p.State()} {
			// A commit goes from the log to the file, so the log is read first.
			for _, name := range []string{"memory.db-wal", "memory.db"} {
				content, _ := os.ReadFile(filepath.Join(folder, name))
				stored.Write(content)
			}
		}
		for _, word := range slices.Concat(acknowledged[:]...) {
			if !strings.Contains(stored.String(), word) {
				t.Fatalf("%s was acknowledged, and is in neither folder", word)
			}
		}
		testkit.Check(t, os.RemoveAll(moved))
		testkit.Check(t, os.MkdirAll(p.State(), 0o700))
	}
	testkit.Contains(t, p.runs("audit", "verify"), "PASS")
}

func TestAChainThatIsBegunAnewSaysSo(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	b := p.connect("filesystem")
	b.OK("create_directory", object{"path": "a"})
	testkit.Check(t, os.RemoveAll(p.State()))
	b.OK("list_directory", object{"path": "."})
	testkit.Contains(t, p.runs("audit", "verify"), "PASS", "removed or replaced", "at least 2 entries")
}

func TestTheLogGoesOnAfterTheStateFolderGoes(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	p.env = append(p.env, "LOG_LEVEL=debug")
	b := p.connect("filesystem")
	testkit.Check(t, os.RemoveAll(p.State()))
	b.OK("list_directory", object{"path": "."})
	testkit.Contains(t, p.Read(filepath.Join(p.State(), "logs", "filesystem-bridge.log")), "list_directory")
}

func TestTheRelayFollowsAMailboxThatIsMadeAgain(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	relay := &trial{person: newPerson(t), writer: writers["relay"], bridge: "relay"}
	b := relay.connect("relay")
	b.OK(relay.tool, relay.store("before"))
	testkit.Check(t, os.RemoveAll(relay.State()))
	relay.writes(relay.connect("relay")) // This makes a new key.
	relay.check(b)
}

func TestAStoreWithNoBytesLeftIsSaidToBeDamaged(t *testing.T) {
	t.Parallel()
	eachDatabase(t, func(t *trial, file string) {
		killed := t.connect(t.bridge)
		t.writes(killed)
		killed.Kill()
		log := t.Read(file + "-wal")
		testkit.Check(t.T, os.Truncate(file, 0))

		b := t.connect(t.bridge)
		b.Fails(t.tool, t.store("refused"), file, "no bytes left", "left as it is")
		testkit.Contains(t.T, t.fails(t.bridge, "export"), "no bytes left")
		t.Holds(file, "")
		t.Holds(file+"-wal", log)

		testkit.Check(t.T, os.Remove(file))
		t.acknowledged = nil
		t.check(b)
	})
}

func TestAStoreThatIsEmptiedWhileInUseIsSaidToBeDamaged(t *testing.T) {
	t.Parallel()
	eachDatabase(t, func(t *trial, file string) {
		first := t.connect(t.bridge)
		t.writes(first)
		testkit.Check(t.T, first.Close())
		b := t.connect(t.bridge)
		b.OK(listingTools[t.bridge], nil)
		testkit.Check(t.T, os.Truncate(file, 0))
		b.Fails(t.tool, t.store("refused"), "no bytes left")
		testkit.Check(t.T, b.Close())
		t.Holds(file, "")
	})
}

func TestRaceOfAKillWithAStoresCreation(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	task := &trial{person: p, writer: writers["task"], bridge: "task"}
	for round := range testkit.Rounds(20, 1000) {
		killed, ended := p.connect("task"), make(chan struct{})
		go func() {
			defer close(ended)
			task.write(killed)
		}()
		time.Sleep(time.Duration(round%40) * 200 * time.Microsecond)
		killed.Kill()
		<-ended
		next := p.connect("task")
		task.writes(next)
		testkit.Check(t, next.Close())
		testkit.Check(t, os.RemoveAll(p.State()))
	}
}

// leftDaysAgo makes a file in the state folder, which like its folder was last changed some days ago.
func (p *person) leftDaysAgo(days int, name string) (path string) {
	path = p.Write(filepath.Join(p.State(), name), "left")
	then := time.Now().AddDate(0, 0, -days)
	testkit.Check(p.T, os.Chtimes(path, then, then))
	testkit.Check(p.T, os.Chtimes(filepath.Dir(path), then, then))
	return path
}

func newScanner(t *testing.T) (*person, *bridgetest.Bridge) {
	t.Helper()
	p := newPerson(t)
	p.env = append(p.env, "PATH=/usr/bin:/bin", "SHELL=/bin/false") // No slow scanner is found then.
	p.Write("a.txt", "text\n")
	readOnly := p.command(filepath.Join(built, "compliance-bridge"), p.Dir)
	return p, bridgetest.Connect(p.World, readOnly, "")
}

var offlineScan = object{"repoPath": ".", "offline": true}

func TestOldStateIsPrunedAndEvidenceIsKept(t *testing.T) {
	t.Parallel()
	p, scanner := newScanner(t)
	dropped := []string{
		p.leftDaysAgo(31, "cache/secrets/0123456789abcdef"),
		p.leftDaysAgo(31, "compliance/trackers/0123.json"),
		p.leftDaysAgo(31, "compliance/trackers/0123.lock"),
		p.leftDaysAgo(800, "compliance/gone/runs/bare"),
		p.leftDaysAgo(800, "compliance/gone/output/runs/bare/scan_result.json"),
		p.leftDaysAgo(800, "compliance/gone/plans/0123"),
		filepath.Join(p.State(), "compliance/gone"),
		p.leftDaysAgo(2, "chain123/000001.jsonl"),
		p.leftDaysAgo(8, "relay/job-123/mcp.json"),
		p.leftDaysAgo(8, "relay/workers/0123"),
		p.leftDaysAgo(2, "relay/.key.json.123.drawbridge-tmp"),
		p.leftDaysAgo(2, "apps/0123.sock"),
	}
	kept := []string{
		p.leftDaysAgo(20, "cache/secrets/fedcba9876543210"),
		p.leftDaysAgo(700, "compliance/kept/runs/recent"),
		p.leftDaysAgo(700, "compliance/kept/output/runs/recent/scan_result.json"),
		p.leftDaysAgo(800, "compliance/kept/runs/packed"),
		p.leftDaysAgo(800, "compliance/kept/output/runs/packed/audit_packet/index.md"),
		p.leftDaysAgo(800, "compliance/kept/runs/exported"),
		p.leftDaysAgo(800, "compliance/kept/output/runs/exported/scan_result.json"),
		p.leftDaysAgo(800, "compliance/kept/output/exports/exported/audit_packet.zip"),
		p.leftDaysAgo(800, "compliance/kept/output/approvals/approved/0123.json"),
		p.leftDaysAgo(1, "relay/job-456/mcp.json"),
		p.leftDaysAgo(800, "relay/.notes.123"),
	}

	scanner.OK("compliance_scan_repo", offlineScan)
	p.Write("copy/head", "")
	scanner.OK("compliance_verify_audit_chain", object{"logPath": "copy"})
	p.connect("relay").OK("notify_claude_code", object{"message": "hello"})
	p.connect("app").Try("app_list_windows", nil)

	for _, path := range dropped {
		p.Lacks(path)
	}
	for _, path := range kept {
		p.Holds(path, "left")
	}
}

func TestAFullComplianceFolderRefusesMoreAndDropsNothing(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin") // The large file takes no room there.
	t.Parallel()
	p, scanner := newScanner(t)
	packet := p.leftDaysAgo(1, "compliance/other/output/exports/run/audit_packet.zip")
	testkit.Check(t, os.Truncate(packet, 6e9))
	scanner.Fails("compliance_scan_repo", offlineScan, "over 5 GB", "can move")
	testkit.Check(t, os.Rename(packet, p.Outside+"/packet.zip"))
	scanner.OK("compliance_scan_repo", offlineScan)
}

func TestAStoresLogShrinksAfterALargeWrite(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	b := p.connect("task")
	b.OK("list_tasks", nil)
	line := fmt.Sprintf(`{"title": "large", "description": %q}`+"\n", strings.Repeat("-", 20_000))
	p.runs("task", "import", p.Write("tasks.jsonl", strings.Repeat(line, 600)))
	for range 3 {
		b.OK("create_task", object{"title": "small"})
	}
	log, err := os.Stat(filepath.Join(p.State(), "tasks.db-wal"))
	testkit.Check(t, err)
	if log.Size() > 8<<20 {
		t.Fatalf("the log still has %d bytes", log.Size())
	}
}

func TestDoctorShowsWhatTakesTheRoom(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.Write(filepath.Join(p.State(), "cache", "deep", "a"), strings.Repeat("x", 20_000))
	p.Write(filepath.Join(p.State(), "stray"), strings.Repeat("x", 3_000_000))
	config := p.Write("config.json", `{"mcpServers": {}}`)
	testkit.Contains(t, p.runs("doctor", "--config", config), "takes 3.02 MB (stray 3 MB, cache 20 kB")
	report := p.runs("doctor", "--config", config, "--json")
	item := gjson.Get(report, `sections.#(title=="Drawbridge").items.#(code=="state-size")`)
	testkit.Equal(t, item.Get("usage.0.bytes").Int(), 3_000_000)
}
