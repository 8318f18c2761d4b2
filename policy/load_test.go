package policy

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func newWorld(t *testing.T) *testkit.World {
	t.Helper()
	w := testkit.NewWorld(t)
	w.Enter()
	for _, s := range settingTable {
		if s.variable != "" {
			t.Setenv(s.variable, "")
			testkit.Check(t, os.Unsetenv(s.variable))
		}
	}
	return w
}

func writeConfig(w *testkit.World, content string) {
	w.Write(filepath.Join(w.State(), "config.yaml"), content)
}

func load(t *testing.T, args ...string) Settings {
	t.Helper()
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	AddFlags(flags)
	testkit.Check(t, flags.Parse(args))
	settings, err := Load("filesystem", flags)
	testkit.Check(t, err)
	return settings
}

func TestDefaultsGrantNothing(t *testing.T) {
	w := newWorld(t)
	s := load(t)
	testkit.Equal(t, []any{len(s.AllowedPaths), s.ReadOnly, s.Network, s.Sandbox, s.Approvals},
		[]any{0, true, false, "auto", "person"})
	testkit.Equal(t, []any{s.MaxFileSize, s.UndoMaxSize, s.UndoDays, s.Timeout},
		[]any{int64(64 << 20), int64(5 << 30), 30, 10 * time.Minute})
	testkit.Equal(t, s.Home, w.State())
}

func TestEachLayerOverridesTheLast(t *testing.T) {
	w := newWorld(t)
	writeConfig(w, "maxFileSize: 1\nundoDays: 8\nundoMaxSize: 1\ntimeout: 1\nallowedPaths: [~/a]\n"+
		"bridges:\n  filesystem: {undoDays: 9, undoMaxSize: 2, timeout: 2}\n  shell: {maxFileSize: 9}\n")
	t.Setenv("UNDO_MAX_SIZE", "3")
	t.Setenv("TIMEOUT", "3")
	s := load(t, "--timeout=4", w.Dir)
	testkit.Equal(t, []any{s.MaxFileSize, s.UndoDays, s.UndoMaxSize, s.Timeout},
		[]any{int64(1), 9, int64(3), 4 * time.Millisecond})
	testkit.Equal(t, s.AllowedPaths, []string{w.Dir})
}

func TestAnEmptyVariableNeverLoosens(t *testing.T) {
	w := newWorld(t)
	writeConfig(w, "allowedPaths: [~/a]\ndeniedPaths: [.env]\n")
	t.Setenv("ALLOWED_PATHS", "")
	t.Setenv("DENIED_PATHS", "")
	s := load(t)
	testkit.Equal(t, len(s.AllowedPaths), 0)
	testkit.Equal(t, s.DeniedPaths, []string{".env"})
}

func TestFolderListsAsPeopleTypeThem(t *testing.T) {
	w := newWorld(t)
	notes := filepath.Join(w.Home, "My Notes")
	asJSON, err := json.Marshal([]string{w.Dir, "~/My Notes"})
	testkit.Check(t, err)
	for _, typed := range []string{
		w.Dir + "," + notes, " " + w.Dir + " , ~/My Notes/ ,", w.Dir + string(os.PathListSeparator) + notes,
		w.Dir + ";" + notes,
		w.Dir + "\r\n" + notes + "\r\n", `"` + w.Dir + `", '` + notes + `'`, string(asJSON),
		w.Dir + ",file:///" + strings.ReplaceAll(strings.TrimPrefix(filepath.ToSlash(notes), "/"), " ", "%20"),
	} {
		t.Setenv("ALLOWED_PATHS", typed)
		testkit.Equal(t, load(t).AllowedPaths, []string{w.Dir, notes})
	}

	withComma := filepath.Dir(w.Write("Smith, Jones/a", ""))
	t.Setenv("ALLOWED_PATHS", withComma)
	testkit.Equal(t, load(t).AllowedPaths, []string{withComma})

	t.Setenv("DENIED_PATHS", "**/*.{pem,key}, .env,[ab].txt")
	testkit.Equal(t, load(t).DeniedPaths, []string{"**/*.{pem,key}", ".env", "[ab].txt"})
}

func TestConfigAsPeopleSaveIt(t *testing.T) {
	w := newWorld(t)
	const clean = "allowedPaths:\n  - ~/a\nreadOnly: false\nmaxFileSize: 2MB\ntimeout: 90s\n"
	writeConfig(w, clean)
	want := load(t)
	testkit.Equal(t, []any{want.ReadOnly, want.MaxFileSize, want.Timeout},
		[]any{false, int64(2 << 20), 90 * time.Second})
	for _, saved := range []string{
		"\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n\r\n"),
		"\xFF\xFE" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		"version: 1\nALLOWED_PATHS: ~/a\nread-only: No\nmax_file_size: 2 mb\nTimeout: 90000\ndeniedPaths:\n",
		"allowedPaths: ~/a\nbridges:\n  Filesystem-Bridge:\n    readOnly: 'FALSE'\n" +
			"    maxFileSize: 2097152\n    timeout: 1.5 min\n",
	} {
		writeConfig(w, saved)
		got := load(t)
		got.liveHosts = want.liveHosts
		got.readOnlySource = "" // Only the advice in a refusal depends on where a setting stands.
		testkit.Equal(t, got, want)
	}
}

func TestAWrongSettingGrantsNothingAndIsNamed(t *testing.T) {
	for _, c := range []struct{ variable, value, config, want string }{
		{variable: "READ_ONLY", value: "flase", want: `READ_ONLY (from the environment) is wrong: "flase"`},
		{variable: "MAX_FILE_SIZE", value: "-1", want: "MAX_FILE_SIZE"},
		{variable: "TIMEOUT", value: "soon", want: "TIMEOUT"},
		{variable: "SANDBOX", value: "none", want: "auto, off"},
		{variable: "UNDO_DAYS", value: "1", want: "7 or more"},
		{variable: "DENIED_PATHS", value: "[a", want: "not a valid glob"},
		{variable: "DENIED_PATHS", value: "*.env,!a.env", want: "exception"},
		{variable: "DENIED_PATHS", value: "$HOME/secrets", want: "not expanded"},
		{variable: "READ_ONLY_PATHS", value: "docs", want: "not a full path"},
		{variable: "READ_ONLY_PATHS", value: `["/a",]`, want: "JSON list"},
		{variable: "DRAWBRIDGE_HOME", value: "state", want: "DRAWBRIDGE_HOME"},
		{config: "deniedPath: [.env]", want: `the nearest is "deniedPaths"`},
		{config: "readOnly: true\nREAD_ONLY: false", want: "set twice"},
		{config: "bridges: {filesytem: {readOnly: true}}", want: `the nearest is "filesystem"`},
		{config: "lift: [DRAWBRIDGE_HOME]", want: "not a built-in rule"},
		{config: "version: 2", want: "upgrade Drawbridge"},
		{config: "deniedPaths:\n  - **/.env", want: "config.yaml is wrong"},
	} {
		t.Run(c.want, func(t *testing.T) {
			w := newWorld(t)
			writeConfig(w, c.config)
			t.Setenv("ALLOWED_PATHS", w.Dir)
			if c.variable != "" {
				t.Setenv(c.variable, c.value)
			}
			s, err := Load("filesystem", nil)
			testkit.Fails(t, err, c.want)
			testkit.Equal(t, []any{len(s.AllowedPaths), s.ReadOnly}, []any{0, true})
		})
	}
}

func TestUpdatedConfigKeepsTheRest(t *testing.T) {
	w := newWorld(t)
	for before, want := range map[string]string{
		"":         "version: 1\nreadOnly: false\n",
		"# mine\n": "# mine\n\nversion: 1\nreadOnly: false\n",
		"# mine\nREAD_ONLY: true # for now\ndeniedPaths: [.env]\n": "# mine\nREAD_ONLY: false # for now\n" +
			"deniedPaths: [.env]\n",
	} {
		writeConfig(w, before)
		settings, config, err := UpdatedConfig(map[string]any{"readOnly": false})
		testkit.Check(t, err)
		data, err := config.Bytes()
		testkit.Check(t, err)
		testkit.Equal(t, string(data), want)
		testkit.Equal(t, settings.ReadOnly, false)
	}
}
