package clients

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestDesktopsConfigIsFoundOnWindows(t *testing.T) {
	const (
		classic = "Roaming/Claude/" + desktopConfigName
		msix    = "Local/Packages/Claude_abc/LocalCache/Roaming/Claude/" + desktopConfigName
		third   = "Local/Claude-3p/" + desktopConfigName
	)
	for name, c := range map[string]struct{ present, want []string }{
		"not installed":          {nil, nil},
		"classic":                {[]string{classic}, []string{classic}},
		"MSIX over classic":      {[]string{classic, msix}, []string{msix}},
		"MSIX, never run":        {[]string{"Local/Packages/Claude_abc/x"}, []string{msix}},
		"third-party model mode": {[]string{classic, third}, []string{classic, third}},
	} {
		t.Run(name, func(t *testing.T) {
			w := testkit.NewWorld(t)
			for _, path := range c.present {
				w.Write(path, "{}")
			}
			for i := range c.want {
				c.want[i] = w.Path(c.want[i])
			}
			machine := Machine{System: "windows", Home: w.Home, Roaming: w.Path("Roaming"), Local: w.Path("Local")}
			testkit.Equal(t, machine.DesktopConfigs(), c.want)
		})
	}
}

func TestDesktopIsToldFromClaudeCode(t *testing.T) {
	for program, want := range map[string]bool{
		"/Applications/Claude.app/Contents/MacOS/Claude":                        true,
		`C:\Program Files\WindowsApps\Claude_1.2_x64__abc\app\Claude.exe`:       true,
		`C:\Users\Sam Lee\AppData\Local\AnthropicClaude\app-1.0\claude.exe`:     true,
		"/usr/lib/claude-desktop/node_modules/electron/dist/electron":           true,
		"/home/sam/.local/bin/claude":                                           false,
		`C:\Users\Sam Lee\AppData\Local\AnthropicClaude\claude-code\claude.exe`: false,
	} {
		if isDesktop(program) != want {
			t.Errorf("isDesktop(%q) is not %v", program, want)
		}
	}
}

func TestOnlyOurEntryChanges(t *testing.T) {
	const theirs = "{\r\n\t\"size\": 1.50,\r\n\t\"mcpServers\": {\r\n\t\t\"other\": {\"command\":\"a<b\"}\r\n\t}\r\n}"
	w := testkit.NewWorld(t)
	config, err := LoadConfig(PlaceAt(Desktop, w.Write("c.json", "\uFEFF"+theirs)))
	testkit.Check(t, err)
	testkit.Check(t, config.SetEntry("ours", Entry{Command: `C:\Users\Sam Lee\bin\ours.exe`}))
	_, backup, err := config.Save()
	testkit.Check(t, err)
	w.Holds(backup, "\uFEFF"+theirs)
	w.Holds(
		"c.json",
		theirs[:len(theirs)-len("\r\n\t}\r\n}")]+",\r\n\t\t\"ours\": {\r\n"+
			"\t\t\t\"command\": \"C:\\\\Users\\\\Sam Lee\\\\bin\\\\ours.exe\"\r\n\t\t}\r\n\t}\r\n}",
	)
	testkit.Equal(t, config.RemoveEntry("ours"), true)
	testkit.Equal(t, string(config.Bytes()), theirs)
}

func TestAConfigThatDoesNotParseIsExplained(t *testing.T) {
	w := testkit.NewWorld(t)
	for content, cause := range map[string]string{
		"{\n\"a\": 1,\n}":       "line 2, column 7: a comma",
		`{"a": "C:\Users"}`:     "a lone backslash",
		"{ // note\n}":          "a comment",
		`{"a": 1, "a": 2}`:      `"a" is there twice`,
		"{\"a\": {}\n\"b\": 1}": "line 2, column 1: a comma is missing",
		`{“a”: 1}`:              "curly",
		"{}\n{}":                "second object",
		`{"mcpServers": {`:      "ends before",
		`{"mcpServers": [{}]}`:  "mcpServers is not a JSON object",
	} {
		_, err := LoadConfig(PlaceAt(Desktop, w.Write("c.json", content)))
		testkit.Fails(t, err, "was left as it is", cause)
	}
}

func TestAConfigThatIsALinkStaysOne(t *testing.T) {
	w := testkit.NewWorld(t)
	w.Link("c.json", w.Write("dotfiles/c.json", "{}"))
	config, err := LoadConfig(PlaceAt(Desktop, w.Path("c.json")))
	testkit.Check(t, err)
	testkit.Check(t, config.SetEntry("ours", Entry{Command: "x"}))
	_, _, err = config.Save()
	testkit.Check(t, err)
	target, _ := os.Readlink(w.Path("c.json"))
	testkit.Contains(t, w.Read(filepath.Clean(target)), `"ours"`)
}

func TestCommentsStayWithWhatTheyDescribe(t *testing.T) {
	w := testkit.NewWorld(t)
	for lastComment, theirs := range map[string]string{
		"// about other\n": "// top\n{\n  \"servers\": {\n    /* first */\n" +
			"    \"other\": {\"command\": \"a//b\"} // about other\n" +
			"  },\n  \"inputs\": [],\n}\n// end\n",
		"// none yet\n": "{\n  \"servers\": {\n    // none yet\n  }\n}",
	} {
		config, err := LoadConfig(PlaceAt(VSCode, w.Write("mcp.json", theirs)))
		testkit.Check(t, err)
		testkit.Check(t, config.SetEntry("ours", Entry{Command: "x"}))
		before, _, _ := strings.Cut(string(config.Bytes()), `"ours"`)
		testkit.Contains(t, before, lastComment)
		testkit.Equal(t, config.Whole().Get("servers.ours.command").Str, "x")
		config.RemoveEntry("ours")
		testkit.Equal(t, string(config.Bytes()), theirs)
	}

	const entry = `{"mcpServers": {"a": {"env": {"Z": "1", /* why */ "A": "\u00e9"}, ` +
		`"args": [/* none */], "command": "old"}}}`
	config, err := LoadConfig(PlaceAt(Cursor, w.Write("mcp.json", entry)))
	testkit.Check(t, err)
	testkit.Check(t, config.SetEntry("a", Entry{Command: "new", Env: map[string]string{"A": "é", "Z": "1"}}))
	testkit.Equal(t, string(config.Bytes()), strings.Replace(entry, "old", "new", 1))

	_, err = LoadConfig(PlaceAt(Cursor, w.Write("mcp.json", "// fine\n{\"a\": 1 \"b\"}")))
	testkit.Fails(t, err, "line 2, column 9")
}
