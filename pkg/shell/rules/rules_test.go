package rules

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func entries(list string) (parsed [][]string) {
	for entry := range strings.SplitSeq(list, ",") {
		parsed = append(parsed, strings.Fields(entry))
	}
	return parsed
}

func allowing(list string) *Lists { return &Lists{Allowed: entries(list), OnlyAllowed: true} }
func blocking(list string) *Lists { return &Lists{Blocked: entries(list)} }

// expect checks that each line's verdict is a refusal of this kind, or none if want is nil.
func expect(t *testing.T, l *Lists, want error, lines ...string) {
	t.Helper()
	dir := t.TempDir()
	for _, line := range lines {
		if got := l.Preview(line, dir).Err; !errors.Is(got, want) {
			t.Errorf("%s\ngot  %v\nwant %v", line, got, want)
		}
	}
}

func TestAnAllowlist(t *testing.T) {
	l := allowing("git status,cat,env,xargs,find,sh,timeout")
	l.PassEnv = []string{"WANTED"}
	expect(t, l, nil,
		"git status --short | cat", `"git" 'sta'tus`, "git status $x", "cd a && git status", "command -v make",
		"CI=1 WANTED=1 git status", "x=1; cat", "set -euo pipefail; cat", "exec cat", "env", "env CI=1 cat",
		"timeout -s 9 5s cat", "xargs -0 -n 1 cat", `find . -exec cat {} \;`, "sh -ec 'git status'", "sh script.sh",
	)
	expect(t, l, ErrUnlisted,
		"make", "git", "git push", "git -C . status", "./git status", "echo a", "cat; make", "cat $(make)",
		"cat <(make)", "command make", "env make", "env PATH=. cat", "timeout 5 make", "xargs make",
		`find . -exec make \;`, "sh -c make", "$x; make",
	)
	expect(t, l, ErrUnknown,
		"$x", "git $x", "c?t", "eval cat", ". script", "exec $x", "PATH=. cat", "LD_PRELOAD=x cat", "export A",
		"unset A",
		"for PATH in .; do cat; done", "f() { cat; }; f", "env -u A cat", "xargs git", "find $x", "sh", "sh -c $x",
		"sh --rcfile x y", "sh -o", "cat '",
	)
}

func TestABlocklist(t *testing.T) {
	l := blocking("touch,git push,rm -rf,npm --global")
	expect(t, l, nil,
		"echo touch", "git status push", "git", "rm -r x", "npm -g", "export A=1", "sh -c 'echo touch'", "sh --version",
		"sudo make", "cmd /c dir", "pwsh -Command dir", "pwsh -NoLogo a.ps1", "echo ${a[0]} ${a[@]}", "[[ a == b ]]",
	)
	expect(t, l, ErrBlocked,
		"touch", "/usr/bin/touch", "TOUCH.EXE", "git push", "git -C app push", "rm -fr x", "rm -R x -f",
		"rm --recursive --force", "npm i --global=true", "env -i touch", "env -S 'touch x'", "nice -n 1 nohup touch",
		"flock file touch", "sudo -u a sh -c touch", "bash -o pipefail -c touch", "sh -c -- touch", "cmd /c touch",
		"$x; touch", "() touch",
	)
	expect(t, l, ErrUnknown,
		"git $x", "xargs git", "echo a | sh", "sh -s a", "sh -o stdin a", "sudo -s", "cmd", "pwsh", "pwsh -NoExit -c a",
		"env BASH_ENV='$(a)' make", "echo $((x))", "echo ${!x}", "echo ${x@P}", "echo ${a[i]}", "a[i]=1", "a=([i]=1)",
		"[[ a -eq b ]]", "[[ -v a ]]", "declare $x", "test -v 'a[$(b)]'", "PS4=x", strings.Repeat("(", 1001),
	)
}

func TestTheEntriesThatAreOffered(t *testing.T) {
	for line, want := range map[string][]string{
		"ls -l | wc; ls":   {"ls", "wc"},
		"git push origin":  {"git push"},
		"python3 build.py": {"python3 build.py"},
		"python3 -c 'a'":   nil,
		"git":              nil,
		"sh -c ls":         nil,
		"env ls":           nil,
		"'odd name'":       nil,
		"ls; $unknown":     nil,
	} {
		if got := allowing("cat").Preview(line, t.TempDir()).Missing; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestAPathThatCouldBeReplacedIsUnsettled(t *testing.T) {
	testkit.Equal(t, blocking("touch").Preview("./tool", t.TempDir()), Verdict{Unsettled: true})
	testkit.Equal(t, blocking("touch").Preview("tool", t.TempDir()), Verdict{})
}

func TestProgramsAreKnownByTheirFiles(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	w := testkit.NewWorld(t)
	for _, name := range []string{"tool", "grep", "sh"} {
		testkit.Check(t, os.Chmod(w.Write(w.Outside+"/"+name, ""), 0o755))
	}
	w.Link("tool", w.Outside+"/tool")
	w.Link("alias", w.Outside+"/tool")
	w.Link("shell", w.Outside+"/sh")
	w.Link("input", "/dev/stdin")

	allowed := allowing("tool")
	allowed.Path = w.Outside
	expect(t, allowed, nil, w.Outside+"/tool")
	expect(t, allowed, ErrUnlisted, w.Path("tool"), w.Dir+"/../project-next-door/tool", "/usr/bin/tool")

	blocked := blocking("tool")
	blocked.Path = w.Outside
	expect(t, blocked, nil, "xargs grep bash")
	expect(t, blocked, ErrBlocked, w.Path("alias"), w.Path("shell")+" -c tool")
	expect(t, blocked, ErrUnknown, "sh "+w.Path("input"))
}

func TestLiteral(t *testing.T) {
	for line, want := range map[string]Call{
		`a "b c" 'd'\ e [ {}`: {Words: []string{"a", "b c", "d e", "[", "{}"}},
		`a $b c`:              {Words: []string{"a"}, Open: true},
		`a "$b"`:              {Words: []string{"a"}, Open: true},
		`a $'b'`:              {Words: []string{"a"}, Open: true},
		`~/a`:                 {Open: true},
		`{a,b}`:               {Open: true},
	} {
		testkit.Equal(t, Literal(wordsOf(t, line)), want)
	}
}

func TestLinesThatAreReadAtOnceKeepTheirOwnWords(t *testing.T) {
	var readers sync.WaitGroup
	for _, line := range []string{"git status --short", "rm -rf build"} {
		words, want := wordsOf(t, line), strings.Fields(line)
		readers.Go(func() {
			for range 50_000 {
				if got := Literal(words).Words; !slices.Equal(got, want) {
					t.Errorf("%q is read as %q", line, got)
					return
				}
			}
		})
	}
	readers.Wait()
}

// wordsOf returns the words of a line that is one command.
func wordsOf(t *testing.T, line string) []*syntax.Word {
	t.Helper()
	file, err := Parse(line)
	testkit.Check(t, err)
	return file.Stmts[0].Cmd.(*syntax.CallExpr).Args
}

func TestNoWrappingHidesACommand(t *testing.T) {
	wrappings := []string{"env %s", "env CI=1 %s", "nice -n 5 %s", "timeout 5 %s", "nohup %s", "sh -c %q"}
	contexts := []string{"%s", "true && %s", "(%s)", "x=$(%s)", "if %s; then :; fi", "f() { %s; }", "command %s"}
	allowed, blocked := allowing("env,nice,timeout,nohup,sh,cat"), blocking("touch")
	random := rand.New(rand.NewPCG(1, 2))
	var withCat, withTouch []string
	for range 200 {
		line := "PROGRAM file"
		for range random.IntN(4) {
			line = fmt.Sprintf(wrappings[random.IntN(len(wrappings))], line)
		}
		line = fmt.Sprintf(contexts[random.IntN(len(contexts))], line)
		withCat = append(withCat, strings.Replace(line, "PROGRAM", "cat", 1))
		withTouch = append(withTouch, strings.Replace(line, "PROGRAM", "touch", 1))
	}
	expect(t, allowed, nil, withCat...)
	expect(t, allowed, ErrUnlisted, withTouch...)
	expect(t, blocked, ErrBlocked, withTouch...)
}
