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

// askLoginShell runs the person's start-up files, which are never writable. It tries
// an interactive shell first, because nvm and pyenv put themselves in .bashrc.
func askLoginShell(p *policy.Policy) map[string]string {
	const begin, end, patience = "drawbridge-environment-begins", "drawbridge-environment-ends", 5 * time.Second
	shell, err := FindProgram(p, os.Getenv("SHELL"), accountShell(), "/bin/zsh", "/bin/sh")
	if err != nil {
		return nil
	}
	for _, options := range [][]string{{"-i", "-l"}, {"-l"}} {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		cmd := exec.CommandContext(ctx, shell, append(options, "-c", "echo "+begin+"; /usr/bin/env; echo "+end)...)
		cmd.Dir, cmd.Env = "/", append(
			listed(safeEnvironment(os.Getenv, "PATH", "ZDOTDIR", "XDG_CONFIG_HOME")),
			"TERM=dumb",
		)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		cmd.WaitDelay = 100 * time.Millisecond // an agent that it starts may keep the pipe
		output, _ := cmd.Output()
		cancel()
		_, printed, _ := strings.Cut(string(output), begin)
		if printed, _, whole := strings.Cut(printed, end); whole {
			variables := map[string]string{}
			for line := range strings.SplitSeq(printed, "\n") {
				name, value, _ := strings.Cut(line, "=")
				variables[name] = value
			}
			return variables
		}
	}
	return nil
}

// accountShell is empty on macOS, whose accounts are not in this file and use zsh.
func accountShell() string {
	accounts, _ := os.ReadFile("/etc/passwd")
	if found := regexp.MustCompile(
		`(?m)^[^:]*:[^:]*:` + strconv.Itoa(os.Getuid()) + `:.*:(/.*sh)$`,
	).FindSubmatch(
		accounts,
	); found != nil {
		return string(found[1])
	}
	return ""
}
