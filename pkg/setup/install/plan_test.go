package install

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/programs"
)

// newWorld enters a world whose PATH has only stand-ins for some bridges. Planning finds them and never starts them.
func newWorld(t *testing.T) *testkit.World {
	t.Helper()
	w := testkit.NewWorld(t)
	w.Enter()
	for _, name := range []string{"filesystem-bridge", "shell-bridge", "task-bridge", "relay-bridge"} {
		if runtime.GOOS == "windows" {
			name += ".exe"
		}
		testkit.Check(t, os.Chmod(w.Write(filepath.Join(w.Outside, name), ""), 0o755))
	}
	t.Setenv("PATH", w.Outside)
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "COPILOT_HOME", "WSL_DISTRO_NAME"} {
		t.Setenv(name, "")
	}
	return w
}

// configWith returns a config of Desktop's with these members under mcpServers.
func configWith(w *testkit.World, servers string) *clients.Config {
	w.T.Helper()
	path := w.Write("client.json", `{"mcpServers": {`+servers+`}}`)
	config, err := clients.LoadConfig(clients.PlaceAt(clients.Desktop, path))
	testkit.Check(w.T, err)
	return config
}

func TestPlanningRefusesBadInputAndWritesNothing(t *testing.T) {
	w := newWorld(t)
	here := []string{w.Dir}
	target := clients.Target{File: configWith(w, `"shell-bridge": {"command": "theirs"}`).Path}
	broken := clients.Target{File: w.Write("broken.json", `{"mcpServers": {},}`)}
	two := clients.Target{File: target.File, Clients: []string{"cursor", "vscode"}}
	before := w.Snapshot(filepath.Dir(w.Dir))
	for want, options := range map[string]Options{
		"is not a folder":             {Target: target, Folders: []string{w.Path("gone")}},
		"the folder that holds it is": {Target: target, Folders: []string{target.File}},
		"name the folders to allow":   {Target: target, Bridges: []string{"task", "filesystem"}},
		`did you mean "shell"`:        {Target: target, Folders: here, Bridges: []string{"shel"}},
		"memory-bridge is not in":     {Target: target, Bridges: []string{"memory"}},
		"starts another program":      {Target: target, Folders: here, Bridges: []string{"shell"}},
		"says how to fix it":          {Target: broken, Folders: here},
		"goes with one client":        {Target: two, Folders: here},
	} {
		_, err := newPlan(options)
		testkit.Fails(t, err, want)
	}
	w.Matches(filepath.Dir(w.Dir), before)
}

func TestPolicyChangesHoldOnlyWhatWasStated(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct {
		options Options
		want    map[string]any
	}{
		{options: Options{}, want: map[string]any{}},
		{options: Options{Write: new(true)}, want: map[string]any{"readOnly": false}},
		{options: Options{Network: "false"}, want: map[string]any{"network": false}},
		{options: Options{Folders: []string{w.Dir, w.Dir}}, want: map[string]any{"allowedPaths": []string{w.Dir}}},
	} {
		got, err := c.options.policyChanges()
		testkit.Check(t, err)
		testkit.Equal(t, got, c.want)
	}
}

func TestAPlanNamesWhatItDrops(t *testing.T) {
	w := newWorld(t)
	target := clients.Target{File: w.Path("client.json")}
	first, err := newPlan(Options{Target: target, Folders: []string{w.Dir}, Write: new(true), Network: "true"})
	testkit.Check(t, err)
	testkit.Equal(t, first.dropped, nil)
	testkit.Check(t, first.newPolicy.Save())

	other := filepath.Dir(w.Write(filepath.Join(w.Home, "other", "a.txt"), ""))
	for want, options := range map[string]Options{
		w.Dir + " is no longer allowed": {Target: target, Folders: []string{other}, Network: "true"},
		"writing in " + w.Dir:           {Target: target, Write: new(false)},
		"commands no longer reach":      {Target: target, Network: "false"},
	} {
		p, err := newPlan(options)
		testkit.Check(t, err)
		testkit.Equal(t, len(p.dropped), 1)
		testkit.Contains(t, p.dropped[0], want)
	}
}

func TestUpdatedEntry(t *testing.T) {
	newWorld(t)
	type env = map[string]string
	shell := programs.Program{Name: "shell-bridge", Path: "/new/shell-bridge"}
	relay := programs.Program{Name: "relay-bridge", Path: "/new/relay-bridge"}
	desktop := clients.Place{Client: clients.Desktop}
	for name, c := range map[string]struct {
		place     clients.Place
		bridge    programs.Program
		old, want clients.Entry
	}{
		"only what overrides a stated setting goes": {
			place:  desktop,
			bridge: shell,
			old:    clients.Entry{Env: env{"READ_ONLY": "false", "LOG_LEVEL": "debug", "DRAWBRIDGE_HOME": "/old"}},
			want:   clients.Entry{Command: shell.Path, Env: env{"LOG_LEVEL": "debug"}},
		},
		"Claude Code's relay gets a type and a side": {
			place:  clients.Place{Client: clients.Code},
			bridge: relay,
			want:   clients.Entry{Type: "stdio", Command: relay.Path, Env: env{"RELAY_SIDE": "code"}},
		},
		"Desktop's relay gets neither": {
			place:  desktop,
			bridge: relay,
			want:   clients.Entry{Command: relay.Path, Env: env{}},
		},
		"a client on Windows goes through WSL": {
			place:  clients.Place{Client: clients.Desktop, Distro: "Ubuntu"},
			bridge: shell,
			old:    clients.Entry{Command: "wsl.exe", Args: []string{"-d", "Debian", "--exec", "/old"}},
			want:   clients.Entry{Command: "wsl.exe", Args: []string{"-d", "Ubuntu", "--exec", shell.Path}, Env: env{}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := &plan{changes: map[string]any{"readOnly": true}}
			testkit.Equal(t, p.updatedEntry(c.place, c.old, c.bridge), c.want)
		})
	}
}

func TestJobBridgesAreThoseOfTheConfig(t *testing.T) {
	w := newWorld(t)
	for servers, want := range map[string][]string{
		`"relay-bridge": {}`:                         {"filesystem"},
		`"task-bridge": {}, "shell-bridge": {}`:      {"filesystem", "shell", "task"},
		`"filesystem-bridge": {}, "some-server": {}`: {"filesystem"},
	} {
		testkit.Equal(t, jobBridges(configWith(w, servers)), want)
	}
}

func TestRemoveEntriesLeavesOtherServers(t *testing.T) {
	config := configWith(newWorld(t), `
		"shell-bridge": {"command": "/bin/shell-bridge"},
		"shell-bridge-box": {"command": "docker", "args": ["exec", "-i", "box", "shell-bridge"]},
		"by-hand": {"command": "docker", "args": ["exec", "-i", "box", "shell-bridge"]},
		"task-bridge": {"command": "theirs"}`)
	removed, err := removeEntries(config, []string{"shell", "task", "memory"})
	testkit.Check(t, err)
	testkit.Equal(t, removed, []string{"shell-bridge", "shell-bridge-box"})
	testkit.Equal(t, config.Names(), []string{"by-hand", "task-bridge"})
}

func TestARemoteEntryTakesAFreeName(t *testing.T) {
	w := newWorld(t)
	via := clients.Via{Kind: "docker", Name: "my.box"}
	entry := clients.Entry{Command: "docker", Args: []string{"exec", "-i", "my.box", "/new/shell-bridge"}}
	const local = `"shell-bridge": {"command": "/bin/shell-bridge"}`
	const samePlace = `"shell-bridge": {"command": "docker", "args": ["exec", "-i", "my.box", "shell-bridge"]}`
	for servers, want := range map[string]string{
		"":        "shell-bridge",
		samePlace: "shell-bridge",
		local:     "shell-bridge-my-box",
	} {
		config := configWith(w, servers)
		testkit.Check(t, setRemoteEntry(config, via, "shell-bridge", entry))
		testkit.Equal(t, config.Raw(want).Get("args.3").Str, "/new/shell-bridge")
	}
	full := configWith(w, local+`, "shell-bridge-my-box": {"command": "theirs"}`)
	testkit.Fails(t, setRemoteEntry(full, via, "shell-bridge", entry), "rename one first")
}

func TestRemoteArgs(t *testing.T) {
	got, err := Options{Folders: []string{"/srv", "~/app"}, Write: new(true)}.remoteArgs("shell-bridge")
	testkit.Check(t, err)
	testkit.Equal(t, got, []string{"--read-only=false", "--network=ask", "/srv", "~/app"})
	_, err = Options{}.remoteArgs("shell-bridge")
	testkit.Fails(t, err, "name the folders")
	_, err = Options{Folders: []string{"~app"}}.remoteArgs("task-bridge")
	testkit.Fails(t, err, "not a full path")
}

func TestAnInterviewThatIsNotAgreedToChangesNothing(t *testing.T) {
	w := newWorld(t)
	before := w.Snapshot(w.Home)
	for input, want := range map[string]string{
		"":                                       "Which clients?",
		"cursr\n":                                `did you mean "cursor"`,
		"VS Code, cursor\nshell\n\n":             "name at least one",
		"cursor\n\n'" + w.Dir + "'\n\nperhaps\n": "answer yes or no",
		"cursor\nshell\n" + w.Dir + "\n\ny\nn\nn": "Make these changes? [yes]",
	} {
		var out strings.Builder
		terminal := Terminal{In: strings.NewReader(input), Out: &out, Err: &out, Bold: strings.Clone}
		testkit.Fails(t, Interview(t.Context(), terminal), "nothing was changed")
		testkit.Contains(t, out.String(), want)
	}
	w.Matches(w.Home, before)
}
