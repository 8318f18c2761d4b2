//go:build unix

package sandbox

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// askLoginShell returns the variables of the person's login shell, or nil. That runs their start-up files, which are
// never writable. It tries an interactive shell first, because nvm and pyenv put themselves in .bashrc.
func askLoginShell(p *policy.Policy) map[string]string {
	shell, err := FindProgram(p, os.Getenv("SHELL"), accountShell(), "/bin/zsh", "/bin/sh")
	if err != nil {
		return nil
	}
	if variables := shellVariables(shell, "-i", "-l"); variables != nil {
		return variables
	}
	return shellVariables(shell, "-l")
}

// shellVariables returns the environment of a shell with these options, or nil if it does not print all of it in time.
func shellVariables(shell string, options ...string) map[string]string {
	const begin, end = "drawbridge-environment-begins", "drawbridge-environment-ends"
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, shell, append(options, "-c", "echo "+begin+"; /usr/bin/env; echo "+end)...)
	cmd.Dir = "/"
	cmd.Env = append(envList(safeEnvironment(os.Getenv, "PATH", "ZDOTDIR", "XDG_CONFIG_HOME")), "TERM=dumb")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 100 * time.Millisecond // An agent that the shell starts may keep the pipe.
	output, _ := cmd.Output()

	_, printed, _ := strings.Cut(string(output), begin)
	printed, _, isWhole := strings.Cut(printed, end)
	if !isWhole {
		return nil
	}
	variables := map[string]string{}
	for line := range strings.SplitSeq(printed, "\n") {
		name, value, _ := strings.Cut(line, "=")
		variables[name] = value
	}
	return variables
}

// accountShell returns this user's shell from /etc/passwd. It is empty on macOS, whose accounts are not in that file.
func accountShell() string {
	accounts, _ := os.ReadFile("/etc/passwd")
	ownAccount := regexp.MustCompile(`(?m)^[^:]*:[^:]*:` + strconv.Itoa(os.Getuid()) + `:.*:(/.*sh)$`)
	if found := ownAccount.FindSubmatch(accounts); found != nil {
		return string(found[1])
	}
	return ""
}
