//go:build unix

package sandbox

import (
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func TestTheStandInForMktempUsesTheCommandsFolder(t *testing.T) {
	w := testkit.NewWorld(t)
	script := w.Write("mktemp", string(mktempStandIn))
	for arguments, want := range map[string]string{
		"": w.Outside + `/tmp\.`, "-d": w.Outside + `/tmp\.`,
		"-t mine": w.Outside + `/mine\.`, "-dt mine": w.Outside + `/mine\.`,
		"-d own.XXXXXX": `own\.`, "-p " + w.Home: w.Home + `/tmp\.`,
	} {
		cmd := exec.Command("sh", append([]string{script}, strings.Fields(arguments)...)...)
		cmd.Dir, cmd.Env = w.Dir, []string{"TMPDIR=" + w.Outside}
		made, err := cmd.Output()
		testkit.Check(t, err)
		if !regexp.MustCompile("^" + want + `\w+\n$`).Match(made) {
			t.Errorf("mktemp %s makes %s", arguments, made)
		}
	}
}

func TestOnMacOSProgramsArePointedAtThePrivateFolders(t *testing.T) {
	w := newWorld(t)
	base := &plan{Mechanism: Seatbelt, Temp: grant{Path: w.Dir, Inside: "/t"}, Cache: grant{Inside: "/c"}}
	env := environment(policyOf(w, policy.Settings{}), login{path: []string{"/usr/bin"}}, base, &home{plan: base})
	testkit.Contains(t, strings.Join(env, "\n"), "xcrun_db=/c/xcrun_db", "GOPLSCACHE=/c/gopls", "TMPPREFIX=/t/",
		`JAVA_TOOL_OPTIONS="-Djava.io.tmpdir=/t"`, "PATH=/t/.stand-ins:/usr/bin")
	w.Holds(".stand-ins/mktemp", string(mktempStandIn))
}

func TestAWrapperIsNotStartedForAMissingProgram(t *testing.T) {
	attributes := &syscall.ProcAttr{Dir: "/bin", Env: []string{"PATH=/bin"}}
	for _, missing := range []string{"no-such-program", "./no-such-program", "/etc/passwd", "-x"} {
		_, err := wrappedArgv([]string{"wrapper"}, []string{missing}, attributes)
		testkit.Fails(t, err, "not found")
	}
	for _, program := range []string{"sh", "./sh", "/bin/sh"} {
		argv, err := wrappedArgv([]string{"wrapper"}, []string{program}, attributes)
		testkit.Check(t, err)
		testkit.Equal(t, argv, []string{"wrapper", program})
	}
}
