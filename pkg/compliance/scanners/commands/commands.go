// Package commands lists every command line that a compliance scan may start. An audit packet quotes the list.
package commands

import (
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy/gitconfig"
)

// The names of the commands, which are the keys of All.
const (
	Checkov    = "checkov"
	Trivy      = "trivy"
	GitHistory = "git-history"
	GitFolder  = "git-folder"
	GitCommit  = "git-commit"
	GitRemotes = "git-remotes"
)

const (
	checkovLine = "checkov --directory=../files --output=json --compact --skip-download --framework terraform " +
		"terraform_json cloudformation kubernetes dockerfile github_actions gitlab_ci arm bicep serverless"

	trivyLine = "trivy config --format=json --include-non-failures --skip-check-update --cache-dir=../cache " +
		"--timeout=10h --misconfig-scanners=terraform,cloudformation,kubernetes,dockerfile,azure-arm ../files"
)

// Programs says how to install each outside scanner, by the name of its program.
var Programs = map[string]string{
	"trivy":   "brew install trivy, or winget install AquaSecurity.Trivy",
	"checkov": "pipx install checkov, or brew install checkov",
}

// A Command is a whole command line. Nothing from a call or a repository is ever added to it.
type Command struct {
	Line string `json:"command"`
	// Network says whether the command could reach the network, as some in runs of the first release could.
	Network bool `json:"network"`
}

// Argv returns the program's name followed by its arguments.
func (c Command) Argv() []string { return strings.Fields(c.Line) }

// All returns every command that a scan may start, by name.
func All() map[string]Command {
	git := "git " + strings.Join(gitconfig.SafeOptions(false), " ")
	// Each option overrides a setting or an attribute with which a repository could run code or hide a change.
	history := git + " -c core.quotePath=true log --all --full-history --reverse --root " +
		strings.Join(gitconfig.SafeDiffOptions, " ") +
		" --patch --unified=0 --inter-hunk-context=0 --text --no-notes --diff-merges=first-parent --find-renames" +
		" --diff-filter=d --relative --src-prefix=a/ --dst-prefix=b/ --format=commit%x20%H"
	folders := git + " rev-parse --path-format=absolute --git-common-dir --show-toplevel --is-shallow-repository"
	return map[string]Command{
		Checkov:    {Line: checkovLine},
		Trivy:      {Line: trivyLine},
		GitHistory: {Line: history},
		GitFolder:  {Line: folders},
		GitCommit:  {Line: git + " rev-parse --verify --quiet HEAD"},
		GitRemotes: {Line: git + ` config --local --get-regexp ^remote\..*\.url$`},
	}
}
