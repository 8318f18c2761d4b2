package shell

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A line's script makes PowerShell print UTF-8 with no progress bars, and end with the status of the last command as
// bash does. Windows PowerShell reads a file as UTF-8 only if that starts with a BOM. The line keeps its line numbers.
const (
	powerShellPrelude = "\uFEFF$ProgressPreference = 'SilentlyContinue'; " +
		"try { $OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new() } catch {}; "
	powerShellEnding = "\nif (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE }; exit 1 }\n"
)

// findPowerShell returns the path of the newer PowerShell if that is installed, and otherwise of Windows' own.
func (s *Service) findPowerShell() (string, error) {
	if path, err := s.fenced.FindProgram("pwsh"); err == nil {
		return path, nil
	}
	path, err := sandbox.FindProgram(
		s.policy,
		os.Getenv("SYSTEMROOT")+`\System32\WindowsPowerShell\v1.0\powershell.exe`,
	)
	if err != nil {
		return "", errors.New("PowerShell is not installed here; leave shell out to use bash")
	}
	return path, nil
}

// admitPowerShell decides whether a line of PowerShell may run. What it will start cannot be told in advance, so no
// list can judge it, and the person has no "always".
func (s *Service) admitPowerShell(ctx context.Context, c Command, dir string, status sandbox.Status) error {
	needsPerson := status.Mechanism == sandbox.None
	if len(s.policy.BlockedCommands) > 0 || (s.hasLists() && !needsPerson) {
		return policy.Refuse("nothing was run: ALLOWED_COMMANDS and BLOCKED_COMMANDS can only judge a line of bash")
	}
	if _, err := s.findPowerShell(); err != nil || !needsPerson {
		return err
	}
	return s.askPerson(ctx, requestFor(c, dir, nil), status)
}

// throughPowerShell sets the argv with which PowerShell runs the job's line.
func (s *Service) throughPowerShell(j *job, command *sandbox.Command, status sandbox.Status) error {
	program, err := s.findPowerShell()
	if err == nil {
		err = j.writeScript(status.TempOutside, ".ps1", powerShellPrelude+j.command.Line+powerShellEnding)
	}
	command.Argv = []string{program, "-NoLogo", "-NoProfile", "-ExecutionPolicy", "Bypass"}
	if !command.TTY {
		command.Argv = append(command.Argv, "-NonInteractive")
	}
	command.Argv = append(command.Argv, "-File", filepath.Join(status.Temp, filepath.Base(j.script)))
	return err
}
