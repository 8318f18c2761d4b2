package policy

import (
	"path/filepath"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestAPortablePathIsTheSamePlaceOnBothSidesOfWSL(t *testing.T) {
	linux, windows := host{system: "linux", drives: "/mnt", distro: "Ubuntu"}, host{system: "windows"}
	for inLinux, inWindows := range map[string]string{
		"/mnt/c/Users/a b": `C:\Users\a b`,
		"/mnt/d":           `D:\`,
		"/home/a/x":        `\\wsl.localhost\Ubuntu\home\a\x`,
		"/mnt/wsl/x":       `\\wsl.localhost\Ubuntu\mnt\wsl\x`,
	} {
		there, err := windows.absolute(linux.portable(inLinux), "")
		testkit.Check(t, err)
		back, err := linux.absolute(windows.portable(inWindows), "")
		testkit.Check(t, err)
		testkit.Equal(t, []string{there, back}, []string{inWindows, inLinux})
	}
}

func TestANarrowedPolicyAllowsOnlyWhatBothDo(t *testing.T) {
	w := testkit.NewWorld(t)
	w.Enter()
	inner := filepath.Dir(w.Write("inner/a.txt", ""))
	one := New(
		Settings{
			Home:            w.State(),
			AllowedPaths:    []string{w.Dir, w.Outside},
			Network:         true,
			Sandbox:         "off",
			PassEnv:         []string{"A", "B"},
			AllowedCommands: [][]string{{"git"}},
		},
	)
	other := New(
		Settings{
			Home:            w.State(),
			AllowedPaths:    []string{inner},
			ReadOnlyPaths:   []string{w.Outside},
			Sandbox:         "auto",
			PassEnv:         []string{"B"},
			AllowedCommands: [][]string{{"git", "log"}, {"ls"}},
		},
	)
	for _, both := range []*Policy{one.Narrowed(other.Grant()), other.Narrowed(one.Grant())} {
		testkit.Equal(t, both.Roots(), []Root{{inner, inner, false}, {w.Outside, w.Outside, true}})
		testkit.Equal(t, []any{both.Network, both.Sandbox, both.PassEnv, both.AllowedCommands},
			[]any{false, "auto", []string{"B"}, [][]string{{"git", "log"}}})

		t.Setenv("ALLOWED_PATHS", w.Home)
		t.Setenv(GrantVariable, both.Grant().Variable())
		loaded, err := Load("shell", nil)
		testkit.Check(t, err)
		testkit.Equal(t, New(loaded).Roots(), both.Roots())
	}
}

func TestAGrantCarriesTheSectionsOfTheConfigFile(t *testing.T) {
	w := newWorld(t)
	writeConfig(w, "network: true\ndeniedPaths: ['*.pem']\nbridges: {shell: {network: false}}\n")
	g, err := New(load(t, w.Dir)).GrantWithSections()
	testkit.Check(t, err)
	testkit.Equal(t, g.Network, true)
	testkit.Equal(t, len(g.Sections), 1)
	testkit.Equal(t, g.Sections["shell"].Network, false)
	testkit.Equal(t, g.Sections["shell"].DeniedPaths, []string{"*.pem"})
}

func TestListsWithNoCommandInCommonAllowNone(t *testing.T) {
	git, ls := [][]string{{"git"}}, [][]string{{"ls"}}
	testkit.Equal(t, commonCommands(nil, nil), nil)
	testkit.Equal(t, commonCommands(nil, git), git)
	testkit.Equal(t, commonCommands(ls, git), [][]string{noCommand})
}
