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
		"git status --short | cat", `"git" 'sta'tus`, "g=git; $g status", "cd bin && git status", "LC_ALL=C git status", "/bin/echo $(echo hi)",
		"for f in *.sh; do cat $f; done", "env CI=1 git status", "echo git | xargs cat", `find . -name git -type f -exec cat {} \;`,
		"sh -c 'git status | cat'", "echo two words | grep 'two words'", "f() { git status; }; f", "command -v git", "timeout 5 git status",
	} {
		s.works(allowed)
	}
	for _, refused := range []string{
		"touch ran", "git init ran", "git -c core.fsmonitor=./git status", "git statusx", "grep two words",
		"echo a; touch ran", "echo a | touch ran", "echo $(touch ran)", "echo `touch ran`", "cat <(touch ran)", "cat <<END\n$(touch ran)\nEND",
		`t\ouch ran`, `"to"'uch' ran`, "t=touch; $t ran", "$(echo touch) ran", "{touch,ran}", "/usr/bin/tou?h ran", `$'\x74ouch' ran`,
		"t=touch; $t ran || echo carried on", "t=touch; ($t ran); echo carried on", "t=touch; $t ran & wait; echo carried on",
		"./git status", "bin/git status ran", "PATH=. git status", "PATH=.:$PATH; git status", "export PATH=.; git status", "unset PATH; PATH=.; git status",
		"f() { local PATH=.; git status; }; f", "read PATH <<< .; git status", "/usr/bin/../.." + s.Dir + "/git status",
		"LD_PRELOAD=./x.so git status", "GIT_CONFIG_COUNT=1 git status", "set -a; x=1; git status",
		"env touch ran", "env PATH=. git status", "env -u echo touch ran", "env -S 'touch ran'", "env ./git status", "env env touch ran", "timeout 5 touch ran",
		"echo ran | xargs touch", "echo touch ran | xargs env", "echo init ran | xargs git", "echo touch ran | xargs timeout 5", `find . -exec touch ran \;`,
		"sh -c 'touch ran'", "sh -ec 'touch ran'", "sh -c 't=touch; $t ran'", "sh -c 'PATH=. git status'", "sh -c -e 'touch ran'",
		"eval touch ran", "exec touch ran", "command touch ran", ". ./hidden.sh", "trap 'touch ran' EXIT", "git() { touch ran; }; git status",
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
	for _, allowed := range []string{"echo touch git push", "git status push", "mkdir d && rm -r d", "echo a | xargs echo", "sh -c 'echo touch'", "export A=1; env | grep -q A=1"} {
		s.works(allowed)
	}
	for _, refused := range []string{
		"touch ran", "/usr/bin/touch ran", "./feel ran", "t=touch; $t ran", "echo $(touch ran)", "env -i A=1 touch ran", "nice -n 1 nohup touch ran",
		"env -S 'touch ran'", "echo ran | xargs touch", "bash -c 'touch ran'", "env sh -c 'touch ran'", "eval 'tou''ch ran'", `find . -exec touch ran \;`,
		"git push", "git -C . push origin", "echo push | xargs git", "rm -fr x", "rm -r x -f", "rm -Rf x", "rm --recursive --force x",
		"ln -s /usr/bin/touch late && ./late ran", "f() { touch ran; }; f",
	} {
		s.Fails("run_command", line(refused), "BLOCKED_COMMANDS")
		s.Lacks("ran")
	}
	// Bash itself would run these.
	for _, hidden := range []string{`x='a[$(touch ran)]'; echo $((x))`, `test -v 'a[$(touch ran)]'`, `x='$(touch ran)'; echo ${x@P}`, "PATH=.:$PATH feel ran"} {
		s.Try("run_command", line(hidden))
		s.Lacks("ran")
	}
}
