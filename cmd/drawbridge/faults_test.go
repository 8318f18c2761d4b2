package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// A writer is a bridge's way to store a word, and a way to find all that it has stored.
type writer struct {
	tool   string
	store  func(word string) object
	stored func(p *person, b *bridgetest.Bridge) string
}

// twins are two files that every change adds the same word to.
func twins(p *person, _ *bridgetest.Bridge) string {
	p.Holds("b.txt", p.Read("a.txt"))
	return p.Read("a.txt")
}

func exported(bridge string) func(*person, *bridgetest.Bridge) string {
	return func(p *person, _ *bridgetest.Bridge) string { return p.runs(bridge, "export") }
}

var writers = map[string]writer{
	"filesystem": {"edit_file", func(word string) object {
		return object{
			"edits": []object{
				{"path": "a.txt", "oldText": "END", "newText": word + "\nEND"},
				{"path": "b.txt", "oldText": "END", "newText": word + "\nEND"},
			},
		}
	}, twins},
	"search": {"replace_in_files", func(word string) object {
		return object{"pattern": "END", "replacement": word + "\nEND", "glob": "?.txt", "dryRun": false}
	}, twins},
	"shell": {
		"run_command",
		func(word string) object { return object{"command": "echo " + word + " >> log"} },
		func(p *person, b *bridgetest.Bridge) string {
			b.OK("list_jobs", nil)
			return p.Read("log")
		},
	},
	"task": {"create_task", func(word string) object { return object{"title": word} }, exported("task")},
	"memory": {"create_entities", func(word string) object {
		return object{"entities": []object{{"name": word, "entityType": "note", "observations": []string{"kept"}}}}
	}, exported("memory")},
	"relay": {
		"notify_claude_code",
		func(word string) object { return object{"message": word} },
		func(p *person, _ *bridgetest.Bridge) (all string) {
			reader := bridgetest.Connect(p.World, p.command(filepath.Join(built, "relay-bridge"), "--relay-side=code"),
				"")
			for mail := "first"; !strings.Contains(mail, `"messages":[]`); all += mail {
				mail = reader.OK("check_inbox", nil)
			}
			return all
		},
	},
	"compliance": {
		"compliance_scan_repo",
		func(string) object { return object{"repoPath": ".", "offline": true} },
		nil,
	},
}

// A trial is one writer's, in a world of its own.
type trial struct {
	*person
	writer
	bridge       string
	acknowledged []string
}

func eachWriter(t *testing.T, try func(*trial)) {
	t.Helper()
	t.Parallel()
	for bridge, w := range writers {
		t.Run(bridge, func(t *testing.T) {
			if t.Parallel(); bridge == "shell" { // whose commands need a fence, or else approval
				testkit.OnlyOn(t, "linux", "darwin")
			}
			p := newPerson(t)
			p.env = append(
				p.env,
				"PATH=/usr/bin:/bin",
				"SHELL=/bin/false",
			) // so that no scanner is found, and none takes seconds
			p.Write("a.txt", "END\n")
			p.Write("b.txt", "END\n")
			try(&trial{person: p, writer: w, bridge: bridge})
		})
	}
}

// write reports whether the call was acknowledged. A scan's word is its id.
func (t *trial) write(b *bridgetest.Bridge) (reply string, isAcknowledged bool) {
	word := fmt.Sprintf("word%xz", time.Now().UnixNano())
	result, err := b.Call(t.T.Context(), t.tool, t.store(word))
	if err != nil {
		return "", false
	} else if reply = result.Text(); result.IsError || strings.Contains(reply, `"status":"failed"`) {
		return reply, false
	} else if run := regexp.MustCompile(`"runId":"([^"]+)"`).FindStringSubmatch(reply); run != nil {
		word = run[1]
	}
	t.acknowledged = append(t.acknowledged, word)
	return reply, true
}

func (t *trial) writes(b *bridgetest.Bridge) {
	t.T.Helper()
	if reply, isAcknowledged := t.write(b); !isAcknowledged {
		t.T.Fatalf("%s failed: %s\n%s", t.tool, reply, b.Stderr())
	}
}

// check has one more bridge write, and then finds all that was acknowledged.
func (t *trial) check(b *bridgetest.Bridge) {
	t.T.Helper()
	if t.writes(b); t.stored != nil {
		testkit.Contains(t.T, t.stored(t.person, b), t.acknowledged...)
	}
	for _, run := range t.acknowledged {
		if t.stored == nil {
			testkit.Contains(t.T, b.OK("compliance_get_run", object{"repoPath": ".", "runId": run}),
				`"status":"completed"`)
		}
	}
	testkit.Contains(t.T, t.runs("audit", "verify"), "PASS")
}

func TestNothingAcknowledgedIsLostToAKill(t *testing.T) {
	kills := testkit.Rounds(8, 200)
	eachWriter(t, func(t *trial) {
		random, first := rand.New(rand.NewPCG(1, 2)), t.connect(t.bridge)
		began := time.Now()
		t.writes(first)
		span := 2 * time.Since(began) // so that some kills fall in the first call, and some in later ones
		for range kills {
			b, stopped := t.connect(t.bridge), make(chan string)
			go func() {
				reply, goesOn := "", true
				for goesOn {
					reply, goesOn = t.write(b)
				}
				stopped <- reply
			}()
			time.Sleep(time.Duration(random.Int64N(int64(span))))
			b.Kill()
			testkit.Equal(t.T, <-stopped, "")
		}
		t.check(t.connect(t.bridge))
	})
}

func TestNothingAcknowledgedIsLostToAFullDisk(t *testing.T) {
	eachWriter(t, func(t *trial) {
		testkit.Check(t.T, os.Mkdir(t.State(), 0o700))
		b := t.connect(
			t.bridge,
			append(
				testkit.Unshare(t.T, "--map-root-user", "--mount"),
				"sh",
				"-c",
				`mount -t tmpfs -o size=32m small "$0" && exec "$@"`,
				t.State(),
			)...)
		t.writes(b)
		seen := fmt.Sprintf("/proc/%d/root%s", b.Process.Pid, t.State())
		testkit.Fails(t.T, os.WriteFile(seen+"/filler", make([]byte, 33<<20), 0o600), "no space")
		reply := ""
		testkit.Eventually(t.T, "a refusal", func() bool {
			var isAcknowledged bool
			reply, isAcknowledged = t.write(b)
			return !isAcknowledged
		})
		testkit.Equal(t.T, regexp.MustCompile(`no space left|full`).MatchString(reply), true)
		testkit.Check(t.T, os.Remove(seen+"/filler"))
		t.writes(b)
		// The small disk goes with the bridge, so what is on it is copied out.
		t.does("sh", "-c", `tar -C "$0" --exclude=sandbox -c . | tar -C "$1" -x`, seen, t.State())
		t.check(t.connect(t.bridge))
	})
}

func TestNothingChangesWhileTheStateFolderIsReadOnly(t *testing.T) {
	eachWriter(t, func(t *trial) {
		first := t.connect(t.bridge)
		t.writes(first)
		testkit.Check(t.T, first.Close())
		before := t.Snapshot(".")
		b := t.connect(
			t.bridge,
			append(
				testkit.Unshare(t.T, "--map-root-user", "--mount"),
				"sh",
				"-c",
				`mount -o bind,ro "$0" "$0" && exec "$@"`,
				t.State(),
			)...)
		b.Fails(t.tool, t.store("refused"), "nothing was changed", "read-only")
		t.Matches(".", before)
		t.check(t.connect(t.bridge))
	})
}
