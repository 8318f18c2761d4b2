package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// fromConfig starts a bridge that has no settings but those of the config file, and these.
func (p *person) fromConfig(bridge string, env ...string) *bridgetest.Bridge {
	p.T.Helper()
	cmd := p.command(filepath.Join(built, bridge+"-bridge"))
	cmd.Env = append(p.Env(), env...)
	return bridgetest.Connect(p.World, cmd, "")
}

func (p *person) configFile() string { return filepath.Join(p.State(), "config.yaml") }

// follows pastes the command that a refusal gives into a shell.
func (p *person) follows(refusal string) {
	p.T.Helper()
	testkit.OnlyOn(p.T, "linux", "darwin")
	found := regexp.MustCompile("`([^`]* allow [^`]*)`").FindStringSubmatch(refusal)
	if found == nil {
		p.T.Fatalf("there is no command in: %s", refusal)
	}
	if output, err := p.command("sh", "-c", found[1]).CombinedOutput(); err != nil {
		p.T.Fatalf("%s: %v\n%s", found[1], err, output)
	}
}

func readOf(path string) object  { return object{"path": path} }
func writeOf(path string) object { return object{"path": path, "content": "changed"} }

func TestARefusalsCommandAllowsThatAndNoMore(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	notes := p.Write(p.Outside+"/it's $HOME/notes.txt", "notes")
	sibling := p.Write(p.Outside+"/sibling.txt", "")
	p.runs("install", ".", "--write")
	b := p.fromConfig("filesystem")

	p.follows(b.Fails("read_file", readOf(notes)))
	b.OK("read_file", readOf(notes))
	b.Fails("read_file", readOf(sibling), "outside")
	b.OK("write_file", writeOf("still-writable.txt"))
	p.follows(b.Fails("write_file", writeOf(notes)))
	b.OK("write_file", writeOf(notes))
	b.Fails("write_file", writeOf(sibling), "outside")

	folder := filepath.Dir(p.Write(p.Outside+"/listed/a.txt", ""))
	p.follows(b.Fails("list_directory", readOf(folder)))
	b.OK("list_directory", readOf(folder))
	b.Fails("read_file", readOf(sibling), "outside")

	// A folder above a writable one is added for reading, and takes nothing away.
	p.follows(b.Fails("read_file", readOf(sibling)))
	b.OK("write_file", writeOf(notes))
	b.Fails("write_file", writeOf(sibling), "read-only")
	testkit.Contains(t, p.runs("audit", "show", "--tool", "allow"), "read and write")
}

func TestWritingIsAllowedForOneFolderAlone(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	inner := p.Write("docs/a.txt", "")
	p.runs("install", ".")
	b, app := p.fromConfig("filesystem"), p.fromConfig("app")
	changes := b.ToolListChanges()
	testkit.Equal(t, b.Listed()["write_file"].Exists(), false)

	p.follows(b.Fails("write_file", writeOf(inner)))
	testkit.Eventually(t, "word of the new tools", func() bool { return changes.Load() > 0 })
	testkit.Equal(t, b.Listed()["write_file"].Exists(), true)
	b.OK("write_file", writeOf(inner))
	b.Fails("write_file", writeOf("top.txt"), "read-only")
	testkit.Equal(t, app.Listed()["app_interact"].Exists(), false)
	p.fromConfig("filesystem", "READ_ONLY=true").Fails("write_file", writeOf(inner), "its own READ_ONLY")
	p.fromConfig(
		"filesystem",
		"ALLOWED_PATHS="+p.Outside,
	).Fails("write_file", writeOf("a.txt"), "its own ALLOWED_PATHS")

	shell := p.fromConfig("shell")
	testkit.Contains(t, shell.OK("run_command", object{"command": "echo x > docs/b.txt"}), "[exit 0]")
	p.follows(shell.OK("run_command", object{"command": "touch top.txt"}))
	testkit.Contains(t, shell.OK("run_command", object{"command": "touch top.txt"}), "[exit 0]")

	cat := object{"command": "cat " + p.Write(p.Outside+"/notes.txt", "notes")}
	p.follows(shell.OK("run_command", cat))
	testkit.Contains(t, shell.OK("run_command", cat), "notes\n[exit 0]")

	p.runs("install", "--write=false")
	b.Fails("write_file", writeOf(inner), "read-only")
}

func TestABuiltInDenialSuggestsNoCommand(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	key := p.Write(p.Home+"/.ssh/id_ed25519", "")
	p.Link("out", p.Outside)
	p.runs("install", ".", "--write")
	b := p.fromConfig("filesystem")
	for _, refusal := range []string{
		b.Fails("read_file", readOf(key), "denied"),
		b.Fails("read_file", readOf(p.configFile()), "denied"),
		b.Fails("write_file", writeOf(p.Home+"/.bashrc"), "never writable"),
		b.Fails("write_file", writeOf(".mcp.json"), "never writable"),
		b.Fails("list_directory", readOf("out"), "link"),
	} {
		testkit.Omits(t, refusal, "`", " allow "+p.Home, "install")
	}
	before := p.Read(p.configFile())
	testkit.Contains(t, p.fails("allow", p.Outside, filepath.Dir(key)), "nothing was changed", "denied")
	testkit.Contains(t, p.fails("allow", "--write", filepath.Dir(p.Write(p.Home+"/.config/fish/a", ""))),
		"never writable")
	testkit.Contains(t, p.fails("allow", p.Outside+"/missing"), "not a folder")
	inCommand := &person{p.World, append(p.Env(), "DRAWBRIDGE_COMMAND=1")}
	testkit.Contains(t, inCommand.fails("allow", p.Outside), "for the person")
	p.Holds(p.configFile(), before)
}

func TestDisallowTakesOneFolderAndLeavesTheRest(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	secret, vendor := p.Write("private [1]/a.txt", ""), p.Write("vendor/a.txt", "")
	other := p.Write(p.Home+"/notes/a.txt", "")
	p.Write(p.configFile(),
		fmt.Sprintf("# mine\nAllowed-Paths:\n  - %s # work\n  - ~/notes # home\nreadOnly: false\ntimeout: 5m\n", p.Dir))
	b := p.fromConfig("filesystem")

	testkit.Contains(t, p.runs("disallow", filepath.Dir(secret)), "no access (was: read and write)")
	b.Fails("read_file", readOf(secret), "denied")
	testkit.Contains(t, p.runs("disallow", "vendor", "--write"), "read-only (was: read and write)")
	b.Fails("write_file", writeOf(vendor), "read-only")
	b.OK("write_file", writeOf(other))
	p.runs("disallow", "~/notes")
	b.Fails("read_file", readOf(other), "outside")
	b.OK("write_file", writeOf("a.txt"))
	testkit.Contains(t, p.runs("disallow", "~/notes"), "no access, as before")
	testkit.Contains(t, p.Read(p.configFile()), "# mine\n", p.Dir+" # work\n", "timeout: 5m\n")

	p.runs("allow", filepath.Dir(secret))
	b.OK("read_file", readOf(secret))
	b.Fails("write_file", writeOf(secret), "read-only")
	p.runs("allow", "--write", filepath.Dir(secret), "vendor")
	b.OK("write_file", writeOf(secret))
	b.OK("write_file", writeOf(vendor))
}

func TestRaceNoAllowedFolderIsLost(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	const atOnce = 8
	var folders []string
	for round := range testkit.Rounds(1, 25) {
		var all sync.WaitGroup
		for i := range atOnce {
			folder := filepath.Dir(p.Write(fmt.Sprintf("folder %d-%d/a", round, i), ""))
			folders = append(folders, folder)
			all.Go(func() {
				allow := p.command(filepath.Join(built, "drawbridge"), "allow", folder)
				if output, err := allow.CombinedOutput(); err != nil {
					t.Errorf("%v: %s", err, output)
				}
			})
		}
		all.Wait()
	}
	testkit.Equal(t, strings.Count(p.Read(p.configFile()), "path:"), len(folders))
}

func TestAllowNamesWhatOverridesIt(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.Write(p.configFile(), "bridges:\n  shell:\n    allowedPaths: ~\n  search:\n    allowedPaths: []\n")
	p.Write(p.desktopConfig(), fmt.Sprintf(`{"mcpServers": {
		"plain": {"command": "/bin/filesystem-bridge"},
		"limited": {"command": "/bin/filesystem-bridge", "env": {"ALLOWED_PATHS": %[1]q}},
		"all in one": {"command": "/bin/drawbridge", "args": ["serve", "--bridges", "shell", %[1]q]}}}`, p.Outside))
	said := p.runs("allow", ".")
	testkit.Contains(t, said, `"limited"`, "ALLOWED_PATHS in its env", `"all in one"`, "ALLOWED_PATHS in its args",
		"bridges.search")
	testkit.Omits(t, said, `"plain"`, "bridges.shell")
	testkit.Contains(t, p.runs("disallow", p.Outside), `"limited"`, "gives: read-only")
}

func TestInstallNamesWhatItDrops(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.runs("install", p.Dir, p.Outside, "--write", "--network")
	testkit.Omits(t, p.runs("install", "--bridges", "task"), "Dropped")
	testkit.Contains(t, p.runs("install", p.Dir, "--dry-run"), "Dropped")
	testkit.Contains(
		t,
		p.runs("install", p.Dir),
		p.Outside+" is no longer allowed",
		"writing in "+p.Dir+" is no longer allowed",
		"no longer reach the whole network",
	)
}

func TestOnlyASettledValidFileWidensThePolicy(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	secret := p.Write(".env", "classified")
	const denying = "deniedPaths: [.env]\n"
	p.Write(p.configFile(), denying)
	b := p.fromConfig("filesystem", "ALLOWED_PATHS="+p.Dir)
	b.Fails("read_file", readOf(secret), "denied")

	p.Write(p.configFile(), "deniedPahts: []\n")
	b.Fails("read_file", readOf(secret), "deniedPahts", "the nearest")
	p.Write(p.configFile(), "")
	b.Fails("read_file", readOf(secret), "gone or empty")
	testkit.Check(t, os.Remove(p.configFile()))
	b.Fails("read_file", readOf(secret), "gone or empty")
	p.Write(p.configFile(), denying)
	b.Fails("read_file", readOf(secret), "denied")
	p.Write(p.configFile(), "deniedPaths: []\n")
	b.OK("read_file", readOf(secret))
}

func TestRaceAHalfSavedFileNeverWidensThePolicy(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	secret := p.Write(".env", "classified")
	const firstHalf, secondHalf = "timeout: 5m\n", "deniedPaths: [.env]\n"
	p.Write(p.configFile(), firstHalf+secondHalf)
	b := p.fromConfig("filesystem", "ALLOWED_PATHS="+p.Dir)
	for range testkit.Rounds(2, 20) {
		var calls sync.WaitGroup
		for range 100 {
			p.Write(p.configFile(), firstHalf)
			calls.Go(func() {
				if result, err := b.Call(t.Context(), "read_file", readOf(secret)); err != nil || !result.IsError {
					t.Errorf("the denied file was read, or the call failed: %v", err)
				}
			})
			p.Write(p.configFile(), firstHalf+secondHalf)
		}
		calls.Wait()
	}
}

func TestJobsOutlastAWiderPolicyAndNotANarrowerOne(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	t.Parallel()
	p := newPerson(t)
	p.Write("sub/a.txt", "")
	p.Write(p.Outside+"/notes.txt", "classified\n")
	p.runs("install", ".", "--write")
	gateway := p.command(filepath.Join(built, "drawbridge"), "serve", "--bridges", "shell")
	b := bridgetest.Connect(p.World, gateway, "")
	b.OK("change_directory", readOf("sub"))
	b.OK("run_background", object{"command": "echo first; sleep 300"})

	p.runs("allow", p.Outside)
	b.OK("run_background", object{"command": "pwd; cat " + p.Outside + "/notes.txt; sleep 300"})
	testkit.Contains(t, b.OK("read_job", object{"jobId": 2, "waitFor": "classified"}), p.Path("sub"))
	testkit.Contains(t, b.OK("read_job", object{"jobId": 1, "waitFor": "first"}), "[job 1 running]")

	p.runs("disallow", p.Outside)
	record := filepath.Join(p.State(), "jobs", "2", "job.json")
	testkit.Eventually(
		t,
		"the job's end, with no call made",
		func() bool { return strings.Contains(p.Read(record), "narrowed") },
	)
	reply := b.OK("read_job", object{"jobId": 2, "offset": 0})
	testkit.Contains(t, reply, "narrowed the policy")
	testkit.Omits(t, reply, "classified")
	testkit.Contains(t, b.OK("read_job", object{"jobId": 1}), "[job 1 running]")

	// Wrong settings stop no job, and keep none from being stopped.
	p.Write(p.configFile(), "readOnly: perhaps\n")
	b.Fails("run_command", object{"command": "true"}, "READ_ONLY")
	testkit.Contains(t, b.OK("stop_job", object{"jobId": 1}), "[stopped]")
}

func TestAllowAndDisallowTakeHostsToo(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.Write("example.org/page", "")
	p.Write(
		p.configFile(),
		"# Mine.\nallowedHosts: a.example.com, b.example.com:8443\nbridges:\n  shell:\n    allowedHosts: []\n",
	)
	testkit.Contains(t, p.runs("allow", "HTTPS://Packages.example.com/simple/", "127.0.0.1:5432", "example.org"),
		"packages.example.com: allowed (was: not allowed)", "localhost:5432: allowed", "But bridges.shell",
		p.Path("example.org")+": read")
	for typed, words := range map[string]string{
		"localhost": "needs a port", "*": "NETWORK=true", "projcts": "not a folder",
	} {
		testkit.Contains(t, p.fails("allow", "c.example.com", typed), "nothing was changed", words)
	}
	testkit.Contains(t, p.runs("disallow", "*.example.com"), "*.example.com: not allowed")
	testkit.Contains(t, p.Read(p.configFile()), "# Mine.", "allowedHosts:\n  - localhost:5432\n")
	testkit.Omits(t, p.Read(p.configFile()), "example.com")
	testkit.Contains(t, p.chain(), `"packages.example.com":"allowed"`)

	p.runs("install", "--network=false")
	testkit.Contains(t, p.runs("allow", "a.example.com"), "not reached while NETWORK is false")
}
