package interpret

import (
	"errors"
	"os"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/rules"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// An outcome is what became of a line.
type outcome struct {
	output  string
	code    int
	refusal error
}

// runLine runs a line in this process, in the current directory. A refusal fails its command, and does not exit.
func runLine(t *testing.T, limits Rules, line string) (o outcome) {
	t.Helper()
	file, err := rules.Parse(line)
	testkit.Check(t, err)
	limits.Lists.Path = "/usr/bin:/bin"
	s := &shell{Rules: limits, initial: expand.ListEnviron("PATH=" + limits.Lists.Path)}
	s.refuse = func(err error) error {
		o.refusal = err
		return err
	}
	output, err := os.CreateTemp(t.TempDir(), "output")
	testkit.Check(t, err)
	defer output.Close()
	o.code, _ = s.run(file, nil, output) // The error is the refusal, if there is one.
	if hasBackground(file) {
		s.awaitBackground()
	}
	printed, err := os.ReadFile(output.Name())
	testkit.Check(t, err)
	o.output = string(printed)
	return o
}

func enterWorld(t *testing.T) *testkit.World {
	t.Helper()
	testkit.OnlyOn(t, "linux", "darwin")
	w := testkit.NewWorld(t)
	w.Enter()
	t.Chdir(w.Dir)
	return w
}

func TestALineRunsAsInBash(t *testing.T) {
	enterWorld(t)
	for line, want := range map[string]outcome{
		"echo a; exit 3":                        {output: "a\n", code: 3},
		"echo a >| f; cat f":                    {output: "a\n"},
		"printf '%.1f' 1":                       {output: "1.0"},
		"echo late &":                           {output: "late\n"},
		"while true; do echo y; done | head -1": {output: "y\n"},
		"printf -v a b 2>/dev/null":             {code: 1},
	} {
		testkit.Equal(t, runLine(t, Rules{}, line), want)
	}
}

func TestEachCommandIsCheckedAsItStarts(t *testing.T) {
	w := enterWorld(t)
	w.Link("feel", "/usr/bin/touch")
	allowed := Rules{Lists: rules.Lists{Allowed: [][]string{{"cat"}}, OnlyAllowed: true}}
	blocked := Rules{Lists: rules.Lists{Blocked: [][]string{{"touch"}}}}
	for _, c := range []struct {
		limits Rules
		line   string
		want   error
	}{
		{limits: allowed, line: "c=cat; CI=1 $c /dev/null"},
		{limits: allowed, line: "t=touch; $t ran", want: rules.ErrUnlisted},
		{limits: allowed, line: "builtin echo a", want: rules.ErrUnlisted},
		{limits: allowed, line: "export EDITOR=x; cat /dev/null", want: rules.ErrUnlisted},
		{limits: blocked, line: "EDITOR=x cat /dev/null"},
		{limits: blocked, line: "t=touch; $t ran", want: rules.ErrBlocked},
		{limits: blocked, line: "PATH=. feel ran", want: rules.ErrBlocked},
		{limits: blocked, line: "BASH_ENV=/dev/stdin cat /dev/null", want: rules.ErrUnknown},
	} {
		if got := runLine(t, c.limits, c.line).refusal; !errors.Is(got, c.want) {
			t.Errorf("%s\ngot  %v\nwant %v", c.line, got, c.want)
		}
		w.Lacks("ran")
	}
}

func TestWithNoFenceTheShellsOwnFilesFollowThePolicy(t *testing.T) {
	w := enterWorld(t)
	w.Write("a.txt", "inside\n")
	w.Write("secret.txt", "denied")
	w.Write(w.Outside+"/notes", "kept")
	limits := Rules{Paths: &policy.Settings{
		Home:         w.State(),
		AllowedPaths: []string{w.Dir},
		DeniedPaths:  []string{"**/secret.txt"},
	}}
	for line, want := range map[string]string{
		"echo new > made; read x < made; echo $x":                        "new\n",
		"echo a > /dev/null; echo b > /dev/stdout; echo c > /dev/stderr": "b\nc\n",
		"echo *.txt ../project-next-door/*":                              "a.txt ../project-next-door/*\n",
		"[ -f a.txt ] && [ ! -e ../project-next-door/notes ] && echo ok": "ok\n",
	} {
		testkit.Equal(t, runLine(t, limits, line), outcome{output: want})
	}
	testkit.Contains(t, runLine(t, limits, "read x < missing; echo carried on").output, "missing", "carried on")
	testkit.Fails(t, runLine(t, limits, "echo x > ../project-next-door/notes").refusal, "outside the allowed folders")
	w.Holds(w.Outside+"/notes", "kept")
}

func TestTheRulesAndTheLineReachTheChild(t *testing.T) {
	w := enterWorld(t)
	for _, source := range [][]string{{"-c", "exit 7"}, {w.Write("line.sh", "exit 7")}} {
		argv, env, err := Command(os.Args[0], Rules{}, source...)
		testkit.Check(t, err)
		name, value, _ := strings.Cut(env[0], "=")
		t.Setenv(name, value)
		code, err := serve(false, argv[2:])
		testkit.Check(t, err)
		testkit.Equal(t, code, 7)
		testkit.Equal(t, os.Getenv(name), "")
	}
	code, err := serve(false, []string{"-c", "echo '"})
	testkit.Fails(t, err, "quote")
	testkit.Equal(t, code, 2)
}
