package main

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
)

// The data in testdata/release-1 was made in these folders. Its README says what it holds.
const (
	releasedHome    = "/home/you"
	releasedProject = releasedHome + "/project"
)

// An upgrader has a copy of the first release's data. The programs that they run see it at releasedHome, and the test
// sees it at Home.
type upgrader struct {
	*person
	unshare []string
}

func newUpgrader(t *testing.T) *upgrader {
	t.Helper()
	t.Parallel()
	u := &upgrader{newPerson(t), testkit.Unshare(t, "--map-root-user", "--mount")}
	if strings.HasPrefix(built, "/home/") {
		testkit.Unavailable(t, "a TMPDIR outside /home, which it hides")
	}
	u.Dir = filepath.Join(u.Home, "project")
	unpack(t, "testdata/release-1/home.tar.gz", u.Home)
	return u
}

// unpack gives each file the present as its time.
func unpack(t *testing.T, archive, into string) {
	t.Helper()
	file, err := os.Open(archive)
	testkit.Check(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	testkit.Check(t, err)
	for entries := tar.NewReader(unzipped); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		testkit.Check(t, err)
		path, mode := filepath.Join(into, entry.Name), entry.FileInfo().Mode().Perm()
		switch entry.Typeflag {
		case tar.TypeDir:
			testkit.Check(t, os.MkdirAll(path, mode))
		case tar.TypeSymlink:
			testkit.Check(t, os.Symlink(entry.Linkname, path))
		default:
			data, err := io.ReadAll(entries)
			testkit.Check(t, err)
			testkit.Check(t, os.WriteFile(path, data, mode))
		}
	}
}

func (u *upgrader) drawbridge(args ...string) *exec.Cmd {
	const mounting = `mount -t tmpfs tmpfs /home && mkdir "$HOME" && mount --no-canonicalize --bind . "$HOME" &&
		cd "$HOME/project" && exec "$@"`
	argv := slices.Concat(u.unshare, []string{"sh", "-c", mounting, "sh", filepath.Join(built, "drawbridge")}, args)
	cmd := u.command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = u.Home, append(slices.Clone(u.env), "HOME="+releasedHome)
	return cmd
}

// runs returns what a command printed, which must succeed.
func (u *upgrader) runs(args ...string) string {
	u.T.Helper()
	output, err := u.drawbridge(args...).CombinedOutput()
	if err != nil {
		u.T.Fatalf("drawbridge %q: %v\n%s", args, err, output)
	}
	return string(output)
}

func (u *upgrader) serve(bridges string) *bridgetest.Bridge {
	u.T.Helper()
	return bridgetest.Connect(u.World, u.drawbridge("serve", "--bridges", bridges), "")
}

// only returns the one file that matches a glob from Home.
func (u *upgrader) only(glob string) string {
	u.T.Helper()
	found, err := filepath.Glob(filepath.Join(u.Home, glob))
	testkit.Check(u.T, err)
	testkit.Equal(u.T, len(found), 1)
	return found[0]
}

func TestTheFirstReleasesChainVerifiesAndGoesOn(t *testing.T) {
	u := newUpgrader(t)
	file := u.only(".drawbridge/audit/*.jsonl")
	before := u.Read(file)
	testkit.Contains(t, u.runs("audit", "verify"), "PASS", fmt.Sprint(strings.Count(before, "\n")))
	testkit.Contains(t, u.runs("audit", "show", "--tool", "move_file"), "draft.txt")

	g := u.serve("filesystem")
	g.OK("write_file", object{"path": "later.txt", "content": "later"})
	g.Fails("read_file", object{"path": "private.txt"}, "DENIED_PATHS") // as config.yaml says
	testkit.Check(t, g.Close())
	testkit.Contains(t, u.runs("audit", "verify"), "PASS")
	added, isKept := strings.CutPrefix(u.Read(file), before)
	testkit.Equal(t, isKept, true)
	testkit.Contains(t, added, "later.txt")
}

func TestTheFirstReleasesChangesAreUndone(t *testing.T) {
	u := newUpgrader(t)
	testkit.Equal(t, len(gjson.Parse(u.runs("changes", "--json")).Array()), 10)
	for _, id := range []string{"10", "9", "7", "5", "4", "3", "2", "1"} {
		u.runs("undo", id)
	}
	u.Holds("readme.txt", "read me\n")             // respell
	testkit.Equal(t, len(u.Snapshot("folder")), 1) // rmdir
	u.Lacks("back.txt")                            // restore
	u.Holds("old/link", "kept\n")                  // remove
	testkit.Equal(t, len(u.Snapshot("old/empty")), 1)
	u.Holds("draft.txt", "draft\n") // move
	u.Lacks("final.txt")
	u.Lacks("new")                                              // mkdir and create
	u.Holds("large.txt", strings.Repeat("an old line\n", 7000)) // rewrite, kept in a file
	u.Holds("notes.txt", "first\nsecond\nthird\n")              // rewrite, kept in the journal
}

// holdsAllOf fails the test unless each line of JSON has every member of the wanted line, with the same value.
func holdsAllOf(t *testing.T, got, want string) {
	t.Helper()
	gotLines, wantLines := slices.Collect(strings.Lines(got)), slices.Collect(strings.Lines(want))
	testkit.Equal(t, len(gotLines), len(wantLines))
	for i, line := range wantLines {
		for name, value := range gjson.Parse(line).Map() {
			testkit.Equal(t, gjson.Get(gotLines[i], name).Value(), value.Value())
		}
	}
}

func TestTheFirstReleasesTasksAndMemoryAreWhole(t *testing.T) {
	u := newUpgrader(t)
	tasks, memory := u.only("exports/tasks.jsonl"), u.only("exports/memory.jsonl")
	holdsAllOf(t, u.runs("task", "export"), u.Read(tasks))
	holdsAllOf(t, u.runs("memory", "export"), u.Read(memory))
	u.runs("task", "restore", "4")
	u.runs("memory", "restore", "Shed")
	g := u.serve("task,memory")
	testkit.Contains(t, g.OK("get_task", object{"id": 4}), "Deleted by mistake")
	testkit.Contains(t, g.OK("list_tasks", object{"query": "beans"}), "Buy seeds")
	testkit.Contains(t, g.OK("search_nodes", object{"query": "paint"}), "Shed")
	testkit.Equal(t, bridgetest.Record[struct{ ID int }](g, "create_task", object{"title": "Harvest"}).ID, 5)
	g.OK("add_observations", object{"observations": []object{{"entityName": "Ada", "contents": []string{"Is back"}}}})

	newcomer := newPerson(t)
	newcomer.runs("task", "import", tasks)
	newcomer.runs("memory", "import", memory)
	testkit.Contains(t, newcomer.runs("task", "export"), "Wait for the frost to end")
	holdsAllOf(t, newcomer.runs("memory", "export"), u.Read(memory))

}

func TestTheFirstReleasesJobRecordParses(t *testing.T) {
	u := newUpgrader(t)
	var job jobs.Record
	testkit.Check(t, json.Unmarshal([]byte(u.Read(u.only(".drawbridge/jobs/1/job.json"))), &job))
	testkit.Equal(t, job.Command, "echo built")
}

func TestTheFirstReleasesApprovalsKeysAndPinsHold(t *testing.T) {
	u := newUpgrader(t)
	testkit.Contains(t, u.runs("approve"), "approved sha256:")
	g := u.serve("skills,plugins")
	testkit.Contains(t, g.OK("apply_skill", object{"skillName": "approved", "input": "one"}), "one")
	testkit.Contains(t, g.OK("apply_skill", object{"skillName": "signed", "input": "two"}), "two")
	g.Fails("apply_skill", object{"skillName": "waiting"}, "approve")
	testkit.Equal(t, g.OK("own_greet", nil), "hello")
	testkit.Check(t, g.Close())

	u.runs("skills", "sign", "waiting") // with the old key, which is trusted
	plugin := u.only("tools/plugin")
	u.Write(plugin, strings.Replace(u.Read(plugin), "Says hello.", "Says something else.", 1))
	g = u.serve("skills,plugins")
	g.OK("apply_skill", object{"skillName": "waiting", "input": "three"})
	g.Fails("own_greet", nil, "approve")
}

func TestTheFirstReleasesTokenOpensWhatItDid(t *testing.T) {
	u := newUpgrader(t)
	testkit.Contains(t, u.runs("token", "list"), "laptop")
	endpoint, _ := u.listen("--bridges", "task,memory") // tokens and tasks hold no path
	g := u.connectTo(endpoint, "made-up-for-the-test")
	testkit.Contains(t, g.OK("list_tasks", nil), "Plan the garden")
	testkit.Equal(t, g.Listed()["read_graph"].Exists(), false)
}

func TestTheFirstReleasesPacketAndPlanAreWhole(t *testing.T) {
	u := newUpgrader(t)
	summary := gjson.Parse(u.Read(".compliance/ci/summary.json"))
	zip, run := summary.Get("export.zipPath").Str, summary.Get("runId").Str
	u.runs("compliance", "verify", zip)
	u.runs("compliance", "verify", filepath.Join(filepath.Dir(zip), "without-evidence", filepath.Base(zip)))

	g := u.serve("compliance")
	testkit.Contains(t, g.OK("compliance_get_run", object{"repoPath": releasedProject}), run, "settings.txt")
	g.OK("compliance_export_audit_packet", object{"repoPath": releasedProject, "runId": run})
	u.runs("compliance", "verify", zip)

	// Nothing is sent, for one of two reasons. Each shows that the plan and its approval were read.
	plan := strings.TrimSuffix(filepath.Base(u.only("project/.compliance/approvals/pending/*.json")), ".json")
	refusal := g.Fails("compliance_create_tickets", object{
		"repoPath": releasedProject, "dryRun": false, "approvedPlanId": plan,
	})
	if !strings.Contains(refusal, "has lapsed") {
		testkit.Contains(t, refusal, "the plan is for http://127.0.0.1:8099")
	}
}

func TestTheFirstReleasesJournalOfTicketsPreventsADuplicate(t *testing.T) {
	u := newUpgrader(t)
	var created atomic.Int32
	tracker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, "[]") // a tracker whose list lags
			return
		}
		created.Add(1)
		fmt.Fprint(w, `{"number": 2, "html_url": "https://tracker.example/you/project/issues/2"}`)
	}))
	defer tracker.Close()
	u.env = append(u.env, "GITHUB_API_URL="+tracker.URL, "GH_TOKEN=made-up")
	old := u.only(".drawbridge/compliance/trackers/*.json")
	journal := u.Read(old)
	testkit.Check(t, os.Remove(old))
	ci := []string{"compliance", "ci", "--offline", "--create-tickets", "--target-repo", "you/project"}
	u.runs(append(ci, "--dry-run")...)
	plan := gjson.Get(u.Read(".compliance/ci/summary.json"), "ticketPlan.planId").Str
	u.runs(append(ci, "--approved-plan-id", plan)...)
	testkit.Equal(t, created.Load(), 1)

	// A journal is named after its tracker's address, and counts for minutes, so the old one is moved here and to now.
	now := fmt.Sprintf(`"time": %q`, time.Now().Format(time.RFC3339))
	journal = regexp.MustCompile(`"time": "[^"]*"`).ReplaceAllString(journal, now)
	u.Write(u.only(".drawbridge/compliance/trackers/*.json"), journal)
	u.runs(append(ci, "--approved-plan-id", plan)...)
	testkit.Equal(t, created.Load(), 1)
	testkit.Contains(t, u.Read(".compliance/ci/summary.json"), "issues/1")
}

func TestTheFirstReleasesMailboxIsRead(t *testing.T) {
	u := newUpgrader(t)
	idIn := func(folder string) string {
		id, _, _ := strings.Cut(filepath.Base(u.only(".drawbridge/relay/mailbox/"+folder+"/*")), ".")
		return id
	}
	completed, cancelled, pending := idIn("completed"), idIn("failed"), idIn("pending")
	g := u.serve("relay")
	status := func(id string) string { return g.OK("check_trigger_status", object{"triggerId": id}) }
	testkit.Contains(t, status(completed), "The notes are tidy.")
	testkit.Contains(t, status(cancelled), "It was cancelled.")
	if notice := status(pending); !strings.Contains(notice, "expired") {
		testkit.Contains(t, notice, `"pending"`)
	}

	// A job goes on from the old one, under the old key and with the model that was chosen.
	sent := bridgetest.Record[struct{ TriggerID string }](g, "send_to_claude_code", object{
		"prompt": "Go on", "continues": completed,
	})
	testkit.Eventually(t, "the job's end", func() bool { return strings.Contains(status(sent.TriggerID), "tidy") })
	testkit.Contains(t, g.OK("get_claude_code_status", nil), "sonnet")
	testkit.Equal(t, len(u.Snapshot(u.only(".drawbridge/relay/mailbox/rejected"))), 1)
	testkit.AllEnd(t, testkit.Descendants(int(childOf(g, "relay-bridge").Pid))) // its worker still writes as it ends
}

func TestTheFirstReleasesAppCardLeadsToItsApp(t *testing.T) {
	u := newUpgrader(t)
	card := gjson.Parse(u.Read(u.only(".drawbridge/apps/*.json")))
	folder, err := os.MkdirTemp("", "app") //nolint:usetesting // a socket's path must be short
	testkit.Check(t, err)
	defer os.RemoveAll(folder)
	app, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(folder, "socket")})
	testkit.Check(t, err)
	defer app.Close()
	u.Link(strings.Replace(card.Get("address").Str, releasedHome, u.Home, 1), app.Addr().String())

	greetings := make(chan string, 1)
	go func() {
		defer close(greetings)
		if connection, err := app.Accept(); err == nil {
			line, _ := bufio.NewReader(connection).ReadString('\n')
			greetings <- line
			connection.Close()
		}
		app.Close()
	}()
	_ = u.drawbridge("call", "app_list_windows", "--", "--app", "notes").Run() // this app has no more to say
	app.Close()
	testkit.Equal(t, <-greetings, card.Get("token").Str+"\n")
}
