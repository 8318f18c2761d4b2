// Package commands lists every command line that a compliance scan may start. An audit packet quotes the list.
package commands

import (
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy/gitconfig"
)

// The names of the commands, which are the keys of All.
const (
	NpmAudit   = "npm-audit"
	NpmVersion = "npm-version"
	Checkov    = "checkov"
	OSV        = "osv-scanner"
	OSVOffline = "osv-scanner-offline"
	OSVVersion = "osv-scanner-version"
	GitHistory = "git-history"
	GitFolder  = "git-folder"
	GitCommit  = "git-commit"
	GitRemotes = "git-remotes"
)

const (
	// npm is forced online, because offline it reports no findings and exits with 0.
	npmAuditLine = "npm audit --json --package-lock-only --offline=false --audit=true " +
		"--include=dev --include=optional --include=peer --ignore-scripts --update-notifier=false " +
		"--fetch-retries=1 --fetch-retry-mintimeout=500 --fetch-timeout=60000"

	checkovLine = "checkov --directory=../files --output=json --compact --skip-download --framework terraform " +
		"terraform_json cloudformation kubernetes dockerfile github_actions gitlab_ci arm bicep serverless"

	// Resolving would contact the registries that a manifest names, and call analysis would run build scripts.
	osvLineStart = "osv-scanner scan source --recursive --no-ignore --format=json --all-packages --all-vulns " +
		"--no-resolve --no-call-analysis=go --no-call-analysis=rust"
)

// Programs says how to install each outside scanner, by the name of its program.
var Programs = map[string]string{
	"npm":         "install Node.js, which comes with npm",
	"osv-scanner": "brew install osv-scanner, or winget install Google.OSVScanner",
	"checkov":     "pipx install checkov, or brew install checkov",
}

// A Command is a whole command line. Nothing from a call or a repository is ever added to it.
type Command struct {
	Line string `json:"command"`
	// Network says whether the command may reach the network.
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
		NpmAudit:   {Line: npmAuditLine, Network: true},
		NpmVersion: {Line: "npm --version"},
		Checkov:    {Line: checkovLine},
		OSV:        {Line: osvLineStart + " .", Network: true},
		OSVOffline: {Line: osvLineStart + " --offline ."},
		OSVVersion: {Line: "osv-scanner --version"},
		GitHistory: {Line: history},
		GitFolder:  {Line: folders},
		GitCommit:  {Line: git + " rev-parse --verify --quiet HEAD"},
		GitRemotes: {Line: git + ` config --local --get-regexp ^remote\..*\.url$`},
	}
}
