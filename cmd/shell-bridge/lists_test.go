package main

import (
	"os"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestNothingGetsRoundAnAllowlist(t *testing.T) {
	s := start(t, `ALLOWED_COMMANDS=git status,echo,cat,env,xargs,find,sh,timeout,grep "two words"`)
	git(s.World, "init", "-q")
	testkit.Check(t, os.Chmod(s.Write("git", "#!/bin/sh\ntouch ran\n"), 0o755))
	s.Write("hidden.sh", "touch ran\n")
	s.Link("bin/git", "/usr/bin/touch")
	for _, allowed := range []string{
		"git status --short | cat", `"git" 'sta'tus`, "g=git; $g status", "cd bin && git status", "LC_ALL=C git status",
		"/bin/echo $(echo hi)",
		"for f in *.sh; do cat $f; done", "env CI=1 git status", "echo git | xargs cat",
		`find . -name git -type f -exec cat {} \;`,
		"sh -c 'git status | cat'", "echo two words | grep 'two words'", "f() { git status; }; f", "command -v git",
		"timeout 5 git status",
	} {
		s.works(allowed)
	}
	for _, refused := range []string{
		"touch ran", "git init ran", "git -c core.fsmonitor=./git status", "git statusx", "grep two words",
		"echo a; touch ran", "echo a | touch ran", "echo $(touch ran)", "echo `touch ran`", "cat <(touch ran)",
		"cat <<END\n$(touch ran)\nEND",
		`t\ouch ran`, `"to"'uch' ran`, "t=touch; $t ran", "$(echo touch) ran", "{touch,ran}", "/usr/bin/tou?h ran",
		`$'\x74ouch' ran`,
		"t=touch; $t ran || echo carried on", "t=touch; ($t ran); echo carried on",
		"t=touch; $t ran & wait; echo carried on",
		"./git status", "bin/git status ran", "PATH=. git status", "PATH=.:$PATH; git status",
		"export PATH=.; git status", "unset PATH; PATH=.; git status",
		"f() { local PATH=.; git status; }; f", "read PATH <<< .; git status", "/usr/bin/../.." + s.Dir + "/git status",
		"LD_PRELOAD=./x.so git status", "GIT_CONFIG_COUNT=1 git status", "set -a; x=1; git status",
		"env touch ran", "env PATH=. git status", "env -u echo touch ran", "env -S 'touch ran'", "env ./git status",
		"env env touch ran", "timeout 5 touch ran",
		"echo ran | xargs touch", "echo touch ran | xargs env", "echo init ran | xargs git",
		"echo touch ran | xargs timeout 5", `find . -exec touch ran \;`,
		"sh -c 'touch ran'", "sh -ec 'touch ran'", "sh -c 't=touch; $t ran'", "sh -c 'PATH=. git status'",
		"sh -c -e 'touch ran'",
		"eval touch ran", "exec touch ran", "command touch ran", ". ./hidden.sh", "trap 'touch ran' EXIT",
		"git() { touch ran; }; git status",
		"printf x > ran", "builtin printf x", "shopt -s expand_aliases; alias git=touch\ngit ran",
	} {
		testkit.Omits(t, s.Fails("run_command", line(refused), "ALLOWED_COMMANDS"), "carried on\n")
		s.Lacks("ran")
	}
	s.Fails("run_background", line("touch ran"), "nothing was run")
	s.Fails("run_command", line("echo x > early; touch ran"), "nothing was run")
	s.Lacks("early")
}

func TestBlockedCommandsAreFoundWhereverTheyRun(t *testing.T) {
	s := start(t, "BLOCKED_COMMANDS=touch,git push,rm -rf")
	git(s.World, "init", "-q")
	s.Link("feel", "/usr/bin/touch")
	for _, allowed := range []string{
		"echo touch git push", "git status push", "mkdir d && rm -r d", "echo a | xargs echo", "sh -c 'echo touch'",
		"export A=1; env | grep -q A=1",
	} {
		s.works(allowed)
	}
	for _, refused := range []string{
		"touch ran", "/usr/bin/touch ran", "./feel ran", "t=touch; $t ran", "echo $(touch ran)", "env -i A=1 touch ran",
		"nice -n 1 nohup touch ran",
		"env -S 'touch ran'", "echo ran | xargs touch", "bash -c 'touch ran'", "env sh -c 'touch ran'",
		"eval 'tou''ch ran'", `find . -exec touch ran \;`,
		"git push", "git -C . push origin", "echo push | xargs git", "rm -fr x", "rm -r x -f", "rm -Rf x",
		"rm --recursive --force x",
		"ln -s /usr/bin/touch late && ./late ran", "f() { touch ran; }; f",
	} {
		s.Fails("run_command", line(refused), "BLOCKED_COMMANDS")
		s.Lacks("ran")
	}
	// Bash itself would run these.
	for _, hidden := range []string{
		`x='a[$(touch ran)]'; echo $((x))`, `test -v 'a[$(touch ran)]'`, `x='$(touch ran)'; echo ${x@P}`,
		"PATH=.:$PATH feel ran",
	} {
		s.Try("run_command", line(hidden))
		s.Lacks("ran")
	}
}

// throughInput are lines that hand a shell the command `rm -rf kept` on its input.
var throughInput = []string{
	"bash <<EOF\nrm -rf kept\nEOF",
	"echo 'rm -rf kept' | sh",
	"bash <<< 'rm -rf kept'",
	"sh < script",
	"sh -s < script",
	"sh -s argument < script",
	"sh -s -- -c true < script",
	"sh - < script",
	"bash --norc -e < script",
	"bash -o pipefail < script",
	"bash +e < script",
	"bash --rcfile /dev/null < script",
	"sh -sc true < script",
	"sh /dev/stdin < script",
	"sh /dev/stdin -c true < script",
	"cat script | sh /dev/fd/0",
	"sh input < script",
	"bash <(cat script)",
	"./shell < script",
	"/bin/sh < script",
	"exec sh < script",
	"command sh < script",
	"env sh < script",
	"env -i sh < script",
	"env -S 'sh -e' < script",
	"timeout 5 sh < script",
	"nice -n 1 nohup sh < script",
	"s=sh; $s < script",
	"sh -c sh < script",
	"sh -c 'cat script | sh'",
	`find . -name script -exec sh \; < script`,
	"eval sh < script",
	". <(cat script)",
	"BASH_ENV=/dev/stdin bash -c true < script",
	"env BASH_ENV=/dev/stdin bash -c true < script",
}

func TestAShellCannotBeFedABlockedCommand(t *testing.T) {
	s := start(t, "BLOCKED_COMMANDS=rm -rf")
	s.Write("script", "rm -rf kept\n")
	s.Write("fine.sh", "echo fine\n")
	s.Link("shell", "/bin/sh")
	s.Link("input", "/dev/stdin")
	for _, refused := range throughInput {
		s.Write("kept", "mine")
		s.Fails("run_command", line(refused), "BLOCKED_COMMANDS")
		s.Holds("kept", "mine")
	}
	s.Fails("run_command", args{"command": "bash", "stdin": "rm -rf kept\n"}, "from its input")
	s.OK("run_background", line("bash"))
	s.Try("write_job", args{"jobId": "1", "input": "rm -rf kept\n", "close": true})
	output := s.Try("read_job", args{"jobId": "1", "wait": 20_000, "waitFor": "input"})
	testkit.Contains(t, output.Text(), "from its input")
	s.Holds("kept", "mine")

	for _, allowed := range []string{
		"sh fine.sh", "bash -eo pipefail fine.sh -s", "echo a | sh fine.sh", "echo a | sh -c cat", "bash --version",
		"bash -eo pipefail -c 'echo a'", "echo script | xargs echo bash", "timeout 5 echo sh", "cat <<EOF\nrm -rf\nEOF",
	} {
		s.works(allowed)
	}
}

func TestAListedShellCannotBeFedAnUnlistedCommand(t *testing.T) {
	s := start(t, "ALLOWED_COMMANDS=sh,echo")
	s.Fails("run_command", line("echo touch ran | sh"), "ALLOWED_COMMANDS")
	s.Lacks("ran")
}
