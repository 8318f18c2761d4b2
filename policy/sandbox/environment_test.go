//go:build unix

package sandbox

import (
	"os"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func TestACommandsEnvironment(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{
		"GOPATH", "GOMODCACHE", "GOPROXY", "npm_config_registry", "PIP_INDEX_URL", "JAVA_HOME", "WANTED",
	} {
		t.Setenv(name, "")
	}
	t.Setenv("TZ", "the bridge's")
	t.Setenv("API_TOKEN", "secret")
	w.Write(goSettingsFile(), "GOPATH=/gopath\nGOPROXY=https://proxy.example\n")
	w.Write(w.Home+"/.npmrc", "//a.example/:_authToken=secret\r\nregistry = https://a.example\r\n")
	w.Write(w.Home+"/.pip/pip.conf", "[global]\nindex-url = https://me:secret@b.example\n")
	l := login{
		variables: map[string]string{"TZ": "the shell's", "JAVA_HOME": "/jdk", "WANTED": "yes", "PASSWORD": "secret"},
		path:      []string{"/one", "/two"},
	}
	for name, c := range map[string]struct {
		mechanism string
		settings  policy.Settings
		want      map[string]string
	}{
		"secrets stay out": {want: map[string]string{"API_TOKEN": "", "PASSWORD": "", "WANTED": ""}},
		"safe ones pass":   {want: map[string]string{"TZ": "the bridge's", "JAVA_HOME": "/jdk", "PATH": "/one:/two"}},
		"nothing waits":    {want: map[string]string{"PAGER": "cat", "TERM": "dumb", commandVariable: "1"}},
		"private folders": {
			want: map[string]string{"TMPDIR": "/t", "GOCACHE": "/c/go-build", "GIT_CONFIG_GLOBAL": "/t/.gitconfig"},
		},
		"PASS_ENV": {settings: policy.Settings{PassEnv: []string{"WANTED"}}, want: map[string]string{"WANTED": "yes"}},
		"no fence": {mechanism: Off, want: map[string]string{"TMPDIR": os.TempDir(), "GOCACHE": "", "API_TOKEN": ""}},
		"a home of their own": {
			want: map[string]string{
				"HOME": "/c/home", "CARGO_HOME": "/c/home/.cargo", "npm_config_registry": "https://a.example",
			},
		},
		"a registry's password stays out": {want: map[string]string{"PIP_INDEX_URL": ""}},
		"Go's modules": {
			want: map[string]string{
				"GOPROXY":    "file:///gopath/pkg/mod/cache/download|https://proxy.example",
				"GOMODCACHE": "/c/go-mod",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			base := &plan{Mechanism: c.mechanism, Temp: grant{Inside: "/t"}, Cache: grant{Inside: "/c"}}
			env := environment(policyOf(w, c.settings), l, base, &home{plan: base, login: l})
			got := map[string]string{}
			for variable := range c.want {
				got[variable] = Getenv(env, variable)
			}
			testkit.Equal(t, got, c.want)
		})
	}
}

func TestAnOverriddenVariableOccursOnce(t *testing.T) {
	env := []string{"A=1", "AB=2"}
	testkit.Equal(t, overrideEnv(env, []string{"A=3", "C=4"}), []string{"AB=2", "A=3", "C=4"})
	testkit.Equal(t, env, []string{"A=1", "AB=2"})
}

func TestAProgramIsNotTakenFromWhereTheModelCanWrite(t *testing.T) {
	w := newWorld(t)
	for _, program := range []string{"tool", "planted", w.Outside + "/tool"} {
		testkit.Check(t, os.Chmod(w.Write(program, "#!/bin/sh\necho \"[$API_TOKEN$WANTED]\"\n"), 0o755))
	}
	w.Link(w.Outside+"/linked", w.Path("planted"))
	p := policyOf(w, policy.Settings{})
	found, err := FindProgram(p, w.Path("tool"), w.Outside+"/tool")
	testkit.Check(t, err)
	testkit.Equal(t, found, w.Outside+"/tool")
	_, err = FindProgram(p, w.Outside+"/linked")
	testkit.Fails(t, err, "linked is not installed, or only where the tools can write")

	t.Setenv("API_TOKEN", "secret")
	t.Setenv("WANTED", "yes")
	cmd, err := OwnCommand(t.Context(), p, []string{found}, "WANTED")
	testkit.Check(t, err)
	var output strings.Builder
	cmd.Stdout = &output
	testkit.Check(t, RunTethered(cmd))
	testkit.Equal(t, output.String(), "[yes]\n")
}

func TestGitsSettingsAreCopiedWithoutSecrets(t *testing.T) {
	w := newWorld(t)
	t.Setenv("XDG_CONFIG_HOME", "")
	w.Write(w.Home+"/.gitconfig", `[user]
name = Ada
[credential]
helper = secret
[http]
extraHeader = secret
[commit]
gpgsign = secret
[core]
sshCommand = secret
excludesFile = ~/ignored
[include]
path = work
path = `+w.Path("writable")+"\n")
	w.Write(w.Home+"/work", "[user]\nemail = ada@example.com\n[sendemail]\nsmtpPass = secret\n")
	w.Write("writable", "[include]\npath = ~/private\n[commit]\ntemplate = ~/private\n")
	w.Write(w.Home+"/private", "[user]\nname = secret\n")

	needs := copyGitSettings(policyOf(w, policy.Settings{}), grant{Path: w.Outside})
	gitFolder := w.Home + "/.config/git"
	testkit.Equal(t, needs, []string{gitFolder + "/ignore", gitFolder + "/attributes", w.Home + "/ignored"})
	copies, err := os.ReadDir(w.Outside)
	testkit.Check(t, err)
	var all string
	for _, file := range copies {
		all += w.Read(w.Outside + "/" + file.Name())
	}
	testkit.Contains(t, all, "Ada", "ada@example.com")
	testkit.Omits(t, all, "secret")
}

func TestGitSettingsThatIncludeThemselvesAreCopiedFinitely(t *testing.T) {
	w := newWorld(t)
	w.Write(w.Home+"/.gitconfig", "[user]\nname = Ada\n[include]\npath = .gitconfig\n")
	copyGitSettings(policyOf(w, policy.Settings{}), grant{Path: w.Outside})
	testkit.Contains(t, w.Read(w.Outside+"/"+gitConfigName), "Ada")
}
