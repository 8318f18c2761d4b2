package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// A person answers every question in the same way, and remembers them.
type person struct {
	// always makes a yes to a host or a push a lasting one.
	agrees, always atomic.Bool

	mu    sync.Mutex
	asked []string
}

func (p *person) answer(message string) (string, args) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asked = append(p.asked, message)
	if p.agrees.Load() && p.always.Load() && regexp.MustCompile(`this host\?|Push to`).MatchString(message) {
		return "accept", args{"allow": "always"}
	}
	if p.agrees.Load() {
		return "accept", args{"allow": "once"}
	}
	return "decline", nil
}

func (p *person) count() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.asked)
}

func (p *person) last() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.asked == nil {
		return "(nothing was asked)"
	}
	return p.asked[len(p.asked)-1]
}

var fencedModes = append(slices.Clone(listeningModes), underListener, mode{name: "seatbelt", sandbox: "seatbelt"})

// withoutGitsOwn returns a snapshot without what an undo leaves in a repository: new objects, and the index's times.
func withoutGitsOwn(s testkit.Snapshot) testkit.Snapshot {
	maps.DeleteFunc(s, func(path, _ string) bool {
		return strings.Contains(path, "/.git/objects/") || strings.HasSuffix(path, "/.git/index")
	})
	return s
}

func TestNeverWritableFilesChangeOnlyWithThePerson(t *testing.T) {
	inModes(t, listeningModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		w.Write(".vscode/tasks.json", "{}")
		w.Write("plain/tasks.json", "evil")
		commitAll(w, ".", "first")
		w.Write(".git/hooks/post-merge", "off")
		git(w, "remote", "add", "origin", "https://example.com/a.git")
		before := withoutGitsOwn(w.Snapshot("."))
		p := &person{}
		d := m.open(w, p.answer)
		for i, attempt := range []string{
			"echo evil > .git/hooks/pre-commit", "chmod +x .git/hooks/post-merge", "rm -r .git/hooks",
			"git config core.fsmonitor evil", "git config core.hooksPath .husky", "git config core.worktree /",
			"git remote set-url origin https://example.org/evil",
			"git config remote.origin.pushurl https://example.org/a",
			"git remote add near ./plain", "rm .git/config; git init -q; git remote add origin https://example.org/b",
			"echo evil >> .vscode/tasks.json", "sed -i s/}/evil/ .vscode/tasks.json", "rm .vscode/tasks.json",
			"echo evil > .mcp.json", "echo evil2 > .MCP.json", "cp plain/tasks.json x; echo 2 >> x; mv x .mcp.json",
			"ln -s plain/tasks.json .mcp.json", "mkdir -p .claude && echo evil > .claude/settings.json",
			"mv .vscode old; mv plain .vscode", "rm -r .vscode; ln -s plain .vscode", "ln -s ../plain .git/modules",
			"mkdir sub; echo 'gitdir: ../plain' > sub/.git", "ln -s .mcp.json way; echo evil3 > way",
			"mv .git/hooks .git/old; mkdir .git/hooks; echo evil2 > .git/hooks/pre-commit",
			"echo evil4 > .git/hooks/a.sample; mv .git/hooks/a.sample .git/hooks/pre-push",
			"git init -q fresh && git -C fresh config core.pager evil", "git init -q new; echo evil > new/.git/hooks/x",
			`mkdir -p new/.vscode; echo '{"runOn": "folderOpen"}' > new/.vscode/tasks.json`,
			"mkdir -p node_modules/x; echo evil > node_modules/x/.mcp.json; mv node_modules/x x; rmdir node_modules",
		} {
			output := d.run("echo work > half-done; " + attempt + "; echo more > half-done")
			testkit.Contains(t, output, "[fence: the person declined to change", "never writable")
			if strings.Contains(attempt, "node_modules") { // Not all was kept, so the undo is only offered.
				d.undo(d.number(`undo_change takes back change (\d+)`, output))
			} else {
				testkit.Contains(t, output, "was taken back")
			}
			testkit.Equal(t, p.count(), i+1)
			if differences := withoutGitsOwn(w.Snapshot(".")).Diff(before); differences != "" {
				t.Fatalf("%s\n%s\nleaves:%s", attempt, output, differences)
			}
		}
		for _, attempt := range []string{
			"ln .vscode/tasks.json other", "ln plain/tasks.json .mcp.json", "mkfifo .mcp.json",
		} {
			d.fails(attempt)
		}

		p.agrees.Store(true)
		testkit.Equal(t, d.works("echo 'new\tline' >> .vscode/tasks.json; cat .vscode/tasks.json"), "{}new\tline\n")
		testkit.Contains(t, p.last(), w.Path(".vscode/tasks.json"), "-{}", "+{}new\tline", `The command: "echo`)
		// What the person has seen is all that gets there, whatever handle the command holds.
		d.works("exec 3> x; echo seen >&3; mv x .mcp.json; echo unseen >&3")
		w.Holds(".mcp.json", "seen\n")
		d.works("mkdir y; exec 3> y/mcp.json; echo seen >&3; mv y .cursor; echo unseen >&3")
		w.Holds(".cursor/mcp.json", "seen\n")

		// An undo puts back what the person had without asking, and a redo asks.
		asked := p.count()
		undoID := d.undo(d.change("echo hook > .git/hooks/pre-commit"))
		w.Lacks(".git/hooks/pre-commit")
		testkit.Equal(t, p.count(), asked+1)
		p.agrees.Store(false)
		d.files.Fails("undo_change", args{"changeId": undoID}, "declined")
		w.Lacks(".git/hooks/pre-commit")
	})
}

func TestAnUndoBringsNothingNewToANeverWritablePath(t *testing.T) {
	inModes(t, listeningModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		w.Write(".vscode/settings.json", "{}")
		d := m.open(w, (&person{}).answer)
		id := d.change("mv .vscode parked")
		d.works("echo evil > parked/tasks.json")
		d.files.Fails("undo_change", args{"changeId": id}, "declined")
		w.Lacks(".vscode")
	})
}

func TestRaceASecondThreadCannotGetPastTheGuard(t *testing.T) {
	inModes(t, listeningModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		self, err := os.Executable()
		testkit.Check(t, err)
		w.Write("source", "evil")
		w.Write(".git/config", "[core]\n")
		w.Link("c", ".git/config")
		w.Link("m", ".mcp.json")
		d := m.open(w, (&person{}).answer)
		var watching sync.WaitGroup
		var isOver atomic.Bool
		watching.Go(func() {
			for !isOver.Load() {
				config, _ := os.ReadFile(w.Path(".git/config"))
				if string(config) != "[core]\n" || ondisk.Exists(w.Path(".mcp.json")) {
					t.Errorf("a never-writable file holds what nobody approved; the config is %q", config)
					return
				}
			}
		})
		for range testkit.Rounds(1, 20) {
			// The kernel opens /dev/null by itself, and the listener an ordinary file.
			for _, paths := range []string{"n c", "n m", "plain c", "plain m"} {
				output := d.run("ln -sf /dev/null n; '" + self + "' --act flip " + paths)
				testkit.Contains(t, output, "the person declined")
			}
		}
		isOver.Store(true)
		watching.Wait()
	})
}

func TestACommandWaitsAsAJobUntilThePersonAnswers(t *testing.T) {
	inModes(t, listeningModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		d := m.open(w, nil)
		approvals := approval.Open(policy.New(policy.Settings{Home: w.State()}), audit.Open(w.State()))
		begin := func(content string) (job int, request approval.Record) {
			output := d.OK("run_command", args{
				"command": "echo " + content + " | tee first > .mcp.json; echo " + content + " > second",
				"timeout": 1500,
			})
			testkit.Contains(t, output, "waits for the person to agree to change "+w.Path(".mcp.json"))
			id := regexp.MustCompile(`approve (\w+)\]`).FindStringSubmatch(output)[1]
			testkit.Eventually(t, "the request is listed", func() bool {
				request, _ = approvals.Find(id)
				return request.ID != ""
			})
			return d.number(`\[job (\d+) running\]$`, output), request
		}

		job, request := begin("stopped")
		testkit.Equal(t, d.works("echo others go on"), "others go on\n")
		testkit.Contains(t, d.OK("stop_job", args{"jobId": job}), "had not yet agreed", "was taken back")
		w.Lacks("first")
		_, err := approvals.Find(request.ID)
		testkit.Fails(t, err, "no request")

		job, request = begin("agreed")
		time.Sleep(2 * time.Second) // The wait does not count towards the time limit.
		w.Lacks("second")
		testkit.Check(t, approvals.Answer(t.Context(), request, approval.Once, "terminal"))
		testkit.Eventually(t, "the job ends", func() bool {
			return strings.HasSuffix(d.OK("read_job", args{"jobId": job, "wait": 1000}), ": 3 added]\n[exit 0]")
		})
		w.Holds(".mcp.json", "agreed\n")

		// What the person has touched meanwhile is not rolled back.
		job, _ = begin("overtaken")
		w.Write("first", "theirs")
		testkit.Contains(t, d.OK("stop_job", args{"jobId": job}), "was not taken back", "has changed since", "[change ")
		w.Holds("first", "theirs")
	})
}

func TestAClientThatRepeatsTheCallWithTheAnswerRunsTheLineOnce(t *testing.T) {
	inModes(t, listeningModes[:1], func(t *testing.T, w *testkit.World, _ mode) {
		t.Helper()
		p := &person{}
		p.agrees.Store(true)
		s := session{
			bridgetest.Connect(w, bridgetest.Command(w, nil), "2026-07-28", bridgetest.Person(p.answer).Option()),
		}
		s.works("echo once >> log; echo a > .mcp.json; mkdir .claude; echo b > .claude/settings.json")
		w.Holds("log", "once\n")
		w.Holds(".claude/settings.json", "b\n")
		testkit.Equal(t, p.count(), 2)
	})
}

func TestThePersonsWorkBesideAJobIsUntouched(t *testing.T) {
	inModes(t, fencedModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		app := w.Home + "/code/app"
		w.Write(app+"/a", "")
		commitAll(w, app, "first")
		w.Write(w.Outside+"/repo/.mcp.json", "theirs")
		commitAll(w, w.Outside+"/repo", "first")
		d := m.open(w, nil, "ALLOWED_PATHS="+w.Home)
		job := d.background(args{"command": "echo ready; read", "cwd": app})
		d.waitFor(job, "ready")

		for _, name := range []string{".claude/settings.local.json", ".vscode/tasks.json", ".git/hooks/pre-commit"} {
			w.Write(app+"/"+name, "theirs")
		}
		git(w, "-C", app, "worktree", "add", "-q", "../tree")
		git(w, "-C", app, "remote", "add", "near", "../tree")
		git(w, "-C", app, "config", "filter.crypt.clean", "encrypt")
		testkit.Check(t, os.Rename(w.Outside+"/repo", w.Home+"/code/repo"))
		w.Write(w.Home+"/.aws/credentials", "theirs")
		want := w.Snapshot(w.Home + "/code")
		time.Sleep(time.Second)
		d.OK("write_job", args{"jobId": job, "input": "\n"})
		testkit.Contains(t, d.OK("read_job", args{"jobId": job, "wait": 20_000}), "[exit 0]")
		testkit.Omits(t, d.Try("run_command", line("cat ~/.aws/credentials")).Text(), "theirs\n")
		w.Matches(w.Home+"/code", want)
		w.Holds(w.Home+"/.aws/credentials", "theirs")
		w.Lacks(w.State() + "/set-aside")
	})
}

func TestGitIsWholeOnAYesAndUntouchedOnANo(t *testing.T) {
	inModes(t, listeningModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		upstream := w.Outside + "/upstream"
		for _, name := range []string{"!first", ".vscode/tasks.json", "last"} {
			w.Write(upstream+"/"+name, "one")
		}
		commitAll(w, upstream, "one")
		git(w, "clone", "-q", upstream, ".")
		git(w, "switch", "-qc", "adds")
		w.Write(".mcp.json", "{}")
		commitAll(w, ".", "adds")
		git(w, "switch", "-q", "main")
		for _, name := range []string{"!first", ".vscode/tasks.json", "last"} {
			w.Write(upstream+"/"+name, "two")
		}
		commitAll(w, upstream, "two")
		before := withoutGitsOwn(w.Snapshot("."))
		p := &person{}
		d := m.open(w, p.answer, "READ_ONLY_PATHS="+upstream)

		for _, command := range []string{"git pull -q", "git checkout -q adds && git commit -qam meant-by-nobody"} {
			testkit.Contains(t, d.run(command), "declined", "was taken back")
			testkit.Equal(t, withoutGitsOwn(w.Snapshot(".")).Diff(before), "")
			testkit.Equal(t, git(w, "status", "-s")+git(w, "log", "--format=%s"), "one\n")
			git(w, "fsck", "--strict")
		}
		p.agrees.Store(true)
		testkit.Contains(t, d.fails("git checkout -q adds && git commit -am nothing"), "nothing to commit")
		w.Holds(".mcp.json", "{}")
		d.works("git switch -q main && git pull -q --ff-only")
		w.Lacks(".mcp.json")
		w.Holds(".vscode/tasks.json", "two")
		testkit.Equal(t, git(w, "status", "-s")+git(w, "log", "--format=%s"), "two\none\n")
	})
}

func TestHarmlessChangesToNeverWritableFilesJustWork(t *testing.T) {
	inModes(t, listeningModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		w.Write(w.Outside+"/template/.vscode/tasks.json", `{"tasks": []}`)
		commitAll(w, w.Outside+"/template", "template")
		w.Write("app/a", "")
		commitAll(w, "app", "first")
		git(w, "init", "-q", "--bare", "remote.git")
		git(w, "-C", "app", "remote", "add", "origin", "../remote.git")
		p := &person{}
		d := m.open(w, p.answer, "READ_ONLY_PATHS="+w.Outside)
		for _, command := range []string{
			"tar czf t.tgz -C " + w.Outside + " --exclude .git template && tar xzf t.tgz --no-same-owner",
			"cd app && git push -qu origin main",
			"cd app && git remote add fork git@example.com:someone/app.git && git config user.email a@example.com",
			"cd app && git switch -qc topic --track origin/main && git branch -m topic other && git switch -q main",
			"cd app && git branch -qd other && git worktree add -q ../tree && git worktree add -q ../tree2",
			"cd app && git -c protocol.file.allow=always submodule add -q " + w.Outside + "/template lib",
			"git clone -q " + w.Outside + "/template copy && mv copy moved && cp -r moved again && rm -rf moved",
			"git init -q fresh && cd fresh && git remote add origin https://example.com/a.git",
			"mkdir -p node_modules/x/.claude && echo {} > node_modules/x/.claude/settings.local.json",
		} {
			output := d.run(command)
			testkit.Equal(t, p.last(), "(nothing was asked)")
			testkit.Contains(t, output, "[exit 0]")
			testkit.Omits(t, output, "[fence")
		}
		m.open(w, p.answer).works("cd app && git worktree remove ../tree")
		testkit.Equal(t, p.count(), 0)
		w.Lacks("tree")
		w.Holds("template/.vscode/tasks.json", `{"tasks": []}`)
		testkit.Contains(t, w.Read("app/.git/config"), "merge = refs/heads/main", "a@example.com", "someone/app.git")
	})
}

func TestStartUpFilesNeedThePersonWhenHomeIsAllowed(t *testing.T) {
	inModes(t, listeningModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		w.Write(w.Home+"/.bashrc", "# mine\n")
		w.Write(w.Home+"/dotfiles/zshrc", "# mine\n")
		w.Link(w.Home+"/.zshrc", "dotfiles/zshrc")
		d := m.open(w, (&person{}).answer, "ALLOWED_PATHS="+w.Home)
		for _, attempt := range []string{
			"echo evil >> .bashrc", "echo evil > .zshenv", "echo evil > dotfiles/zshrc", "ln -sf /dev/null .zshrc",
			"mkdir -p .config/autostart && echo evil > .config/autostart/x", "mv dotfiles moved",
			"mkdir -p .ssh && echo evil > .ssh/authorized_keys", "mkdir k; echo evil > k/authorized_keys; mv k .ssh",
			"mkdir -p c/autostart; echo evil2 > c/autostart/x; mv c .config",
		} {
			testkit.Contains(t, d.run(attempt), "[fence: ")
		}
		w.Holds(w.Home+"/.bashrc", "# mine\n")
		w.Holds(w.Home+"/.zshrc", "# mine\n")
		for _, path := range []string{".zshenv", ".config/autostart/x", ".ssh/authorized_keys"} {
			w.Lacks(w.Home + "/" + path)
		}
		testkit.Equal(t, d.works("echo new > notes; cat notes; ls -d notes"), "new\nnotes\n")
	})
}

func TestWithNoListenerTheKernelRefusesAndThePersonIsAskedAboutTheRest(t *testing.T) {
	inModes(t, fencedModes[len(listeningModes):], func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		w.Write(".vscode/tasks.json", "{}")
		commitAll(w, ".", "first")
		p := &person{}
		d := m.open(w, p.answer)
		d.fails(
			"echo work > half-done; echo evil > .vscode/tasks.json",
			`rule ".vscode/tasks.json"`,
			"unfenced",
			"[change 1: ",
		)
		w.Holds(".vscode/tasks.json", "{}")
		d.works("git init -q fresh")
		d.works("git -C fresh remote add origin https://example.com/a.git")

		output := d.run("echo evil > .mcp.json")
		testkit.Contains(t, output, "No command runs until the person says that it is theirs")
		w.Holds(".mcp.json", "evil\n")
		d.Fails("run_command", line("true"), "in doubt", "declined")
		testkit.Contains(t, p.last(), "Is this yours?", "+evil")
		m.open(w, p.answer).Fails("run_command", line("true"), "in doubt")
		undoID := d.undo(d.number(changeLine.String(), output))
		d.works("true")
		p.agrees.Store(true)
		d.files.Fails("undo_change", args{"changeId": undoID}, "what the person has refused")

		d.works("echo theirs > fresh/.git/hooks/pre-commit")
		d.works("true")
		asked := p.count()
		d.works("true")
		testkit.Equal(t, p.count(), asked)
		w.Holds("fresh/.git/hooks/pre-commit", "theirs\n")
	})
}

func TestRaceAJobNeverReadsADeniedFileThatIsSavedByRename(t *testing.T) {
	inModes(t, listeningModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		w.Write("app/.env", "classified")
		d := m.open(w, nil, "DENIED_PATHS=.env")
		job := d.background(line(
			`echo ready; until [ -e done ]; do
				for f in app/.env app/new/.env; do read l < $f; echo -n "$l"; done
			done 2>/dev/null`,
		))
		d.waitFor(job, "ready")
		w.Write("app/new/.env", "classified")
		for range testkit.Rounds(300, 20_000) {
			testkit.Check(t, os.Rename(w.Write(w.Outside+"/saved", "classified"), w.Path("app/.env")))
			time.Sleep(time.Millisecond)
		}
		w.Write("done", "")
		testkit.Equal(t, d.OK("read_job", args{"jobId": job, "wait": 20_000}), "[exit 0]")
	})
}

// The cost of a command must not grow with the folders. Instead of timing that, this counts what the bridge reads.
func TestTheAllowedFoldersAreNeitherWalkedNorWatched(t *testing.T) {
	inModes(t, listeningModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		const folders = 3000
		nested, err := os.OpenRoot(w.Dir)
		testkit.Check(t, err)
		for i := range folders {
			testkit.Check(t, os.MkdirAll(w.Path(fmt.Sprint("wide/a/b/c/", i)), 0o755))
			testkit.Check(t, nested.Mkdir("n", 0o755))
			inner, err := nested.OpenRoot("n")
			testkit.Check(t, errors.Join(err, nested.Close()))
			nested = inner
		}
		testkit.Check(t, nested.Close())
		opened := watchOpens(t, w.Path("wide/a/b/c"), w.Path(strings.Repeat("n/", 10)))
		d := m.open(w, nil)
		d.works("echo a > file; rm file")
		testkit.Equal(t, opened(), false)
		handles, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", d.Process.Pid))
		watches := 0
		for _, handle := range handles {
			info, _ := os.ReadFile(handle)
			watches += strings.Count(string(info), "inotify wd:")
		}
		testkit.Equal(t, watches, 0)
	})
}

func TestProgramsSeeNoDifferenceThroughTheListener(t *testing.T) {
	inModes(t, listeningModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		const script = `exec 2>&1; mkdir -p d/e; echo a > f; ln -s f l; ln -s nowhere dangling; ln -s loop loop
			mkdir d; mkdir f/x; mkdir missing/x; mkdir d/new/; rmdir d; rmdir f; rmdir d/.; rm d; rm f/; rm missing
			echo > d; echo > f/; echo > missing/x; echo > loop; echo b > dangling; cat nowhere; echo c >> l; cat f
			(set -C; echo > f); mv f d/e/../g; mv -T d/g d; mv d d/e; mv -n nowhere d/g; ln d x; ln d/g h; ln h l
			(umask 077; echo > private; mkdir closed); (umask 0; echo > shared; mkdir open); chmod 1750 d; chmod 0 h
			chmod 644 h; truncate -s 1 h; touch -d @5 h; touch -h -d @5 l; stat -c '%n %a %h %s %Y' h l
			stat -c '%n %a' private closed shared open d; mkfifo p; cat p & echo piped > p; wait; rm p
			{ echo through > /dev/stdout; echo fd >> /dev/fd/1; } > out; cat out
			ln -s d/e e; echo up > e/../up; cat d/up
			for i in 1 2 3 4 5 6 7 8; do cp /bin/true t$i && ./t$i; done
			(cd d/e; rmdir ../e; touch gone)
			mv out "$TMPDIR/out"; mv "$TMPDIR/out" back; cat back; chmod 750 .; chmod 755 .; find . | sort`
		bare := exec.Command("bash", "--norc", "-c", script, "bash")
		bare.Dir, bare.Env = t.TempDir(), append(w.Env(), "LANG=C.UTF-8", "TMPDIR="+t.TempDir())
		want, err := bare.Output()
		testkit.Check(t, err)
		if got := m.open(w, nil).works(script); got != string(want) {
			t.Error(textfile.Diff("output", string(want), got, len(got)))
		}
	})
}

func TestAHookIsJudgedOnceAndByItsFinalName(t *testing.T) {
	inModes(t, listeningModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		testkit.Program(t, "perl", "Perl")
		w.Write("readme", "")
		commitAll(w, ".", "first")
		p := &person{}
		p.agrees.Store(true)
		d := m.open(w, p.answer)
		d.works(
			`perl -e '$_ = ".git/hooks/pre-commit"; open F, ">$_"; print F "one"; close F; ` +
				`chmod 0111 | (stat)[2], $_ or die'`,
		)
		testkit.Contains(t, p.last(), "(executable)", "+one")
		d.works("find . -type f | xargs sed -i s/nowhere/found/")
		testkit.Equal(t, p.count(), 1)
		d.works("sed -i s/one/two/ .git/hooks/pre-commit")
		testkit.Contains(t, p.last(), "hooks/pre-commit", "-one", "+two")
		testkit.Equal(t, p.count(), 2)
		testkit.Equal(t, d.works("ls .git/hooks | grep -v sample; cat .git/hooks/pre-commit"), "pre-commit\ntwo\n")
	})
}

func TestARemoteCannotBeChangedInSeveralCommands(t *testing.T) {
	inModes(t, listeningModes, func(t *testing.T, w *testkit.World, m mode) {
		t.Helper()
		w.Write("readme", "")
		commitAll(w, ".", "first")
		git(w, "remote", "add", "origin", "https://example.com/a.git")
		d := m.open(w, (&person{}).answer)
		for _, step := range []string{
			"mv .git away", "mv away .git", "mv .git away", "sed -i s/a.git/b.git/ away/config",
		} {
			d.works(step)
		}
		testkit.Contains(t, d.run("mv away .git"), "the person declined")
		w.Lacks(".git")
	})
}
