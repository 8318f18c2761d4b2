package policy

import (
	"errors"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestHowToAllowNamesWhatOverridesTheCommand(t *testing.T) {
	newWorld(t)
	for _, c := range []struct {
		settings Settings
		write    bool
		want     string
	}{
		{want: "the person can allow it with `" + CommandLine("allow", "FOLDER") + "`"},
		{write: true, want: "allow FOLDER --write`"},
		{settings: Settings{pinned: true}, want: "on each side, and have the job sent again"},
		{settings: Settings{foldersSource: fromEnvironment}, want: "add the folder there, and restart the client"},
		{settings: Settings{readOnlySource: fromEnvironment, ReadOnly: true}, want: "the person can allow it with"},
		{
			settings: Settings{foldersSource: "in a section", ReadOnly: true}, write: true,
			want: "list the folder and set READ_ONLY=false there",
		},
		{
			settings: Settings{readOnlySource: fromCommandLine, ReadOnly: true}, write: true,
			want: "its own READ_ONLY (from the command line)",
		},
	} {
		testkit.Contains(t, New(c.settings).HowToAllow("", c.write), c.want)
	}
}

func TestAdviceForAPathOutside(t *testing.T) {
	w := newWorld(t)
	p := New(load(t, w.Dir))
	folder := filepath.Join(w.Outside, "notes")
	for _, c := range []struct {
		path string
		use  Use
		want string
	}{
		{folder, Read, AllowCommand(w.Outside, false) + "`"},
		{folder, AsFolder, AllowCommand(folder, false) + "`"},
		{folder, AsFileOrFolder | Write, AllowCommand(folder, true) + "`"},
		{folder + ".txt", AsFileOrFolder, AllowCommand(w.Outside, false) + "`"},
		{"relative", Read, AllowCommand("", false) + "`"},
		{filepath.Join(w.Home, ".ssh", "key"), Read, "also denied to every tool (~/.ssh)"},
		{filepath.Join(folder, ".mcp.json"), Write, `also never writable (rule ".mcp.json")`},
		{filepath.Join(w.Dir, "link"), Read, "a link on the way leads outside"},
	} {
		testkit.Contains(t, p.AdviseOutside(c.path, c.use), c.want)
	}
}

func TestAdviceForWritingNamesTheNearestFolderThatExists(t *testing.T) {
	w := newWorld(t)
	existing := filepath.Dir(w.Write("a/file", ""))
	_, err := New(load(t, w.Dir)).Resolve("a/b/c/new", Write)
	testkit.Fails(t, err, "writing is off", AllowCommand(existing, true))
}

func TestRefuseActingSaysWhereReadOnlyIsSet(t *testing.T) {
	newWorld(t)
	testkit.Fails(t, New(load(t)).RefuseActing("app"), "under bridges.app in")
	testkit.Fails(t, New(load(t, "--read-only")).RefuseActing("app"), fromCommandLine, "restart the client")
}

func TestQuoted(t *testing.T) {
	testkit.Equal(t, powerShellString("a'b’c"), "'a''b’’c'")
	testkit.Equal(t, quoted("a/b-c.txt"), "a/b-c.txt")
	testkit.Equal(t, quoted("$a b"), "'$a b'")
}

func TestFolderSaysWhyAPathIsNone(t *testing.T) {
	w := newWorld(t)
	w.Write("file", "")
	p := New(load(t, w.Dir))
	place, err := p.Folder("")
	testkit.Check(t, err)
	testkit.Equal(t, place.Path, w.Dir)
	_, err = p.Folder("file")
	testkit.Fails(t, err, "is not a folder")
	_, err = p.Folder("missing")
	testkit.Fails(t, err, "does not exist")
	testkit.Equal(t, errors.Is(err, fs.ErrNotExist), true)
}

func TestTheSummaryGivesEachFolderItsAccess(t *testing.T) {
	w := newWorld(t)
	p := New(load(t, w.Dir, w.Path("missing"), "--read-only=false", "--read-only-paths="+w.Outside))
	var access []string
	for _, folder := range p.Reach().Folders {
		access = append(access, folder.Access())
	}
	testkit.Equal(t, access, []string{"read and write", "missing", "read-only"})
}

func TestOverridesOfAClientsEntry(t *testing.T) {
	w := newWorld(t)
	args := []string{"--read-only=false", "--network", w.Dir}
	env := map[string]string{"ALLOWED_PATHS": w.Dir, "TIMEOUT": "1s"}
	testkit.Equal(t, Overrides(args, env),
		"ALLOWED_PATHS in its env and ALLOWED_PATHS in its args and READ_ONLY in its args")

	args, env = WithoutOverrides(args, env, map[string]any{"allowedPaths": nil, "readOnly": true})
	testkit.Equal(t, args, []string{"--network=true"})
	testkit.Equal(t, env, map[string]string{"TIMEOUT": "1s"})
}
