// Package commands lists every command line that a compliance scan may start. An audit packet quotes the list.
package commands

import (
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy/gitconfig"
)

// The commands of a compliance scan.
const (
	NpmAudit       = "npm-audit"
	NpmVersion     = "npm-version"
	Checkov        = "checkov"
	OSV            = "osv-scanner"
	OSVOffline     = "osv-scanner-offline"
	OSVVersion     = "osv-scanner-version"
	GitHistory     = "git-history"
	GitFolder      = "git-folder"
	GitCommit      = "git-commit"
	GitRemotes     = "git-remotes"
	osvWholeFolder = "osv-scanner scan source --recursive --no-ignore --format=json --all-packages --all-vulns --no-resolve --no-call-analysis=go --no-call-analysis=rust"
)

// Programs gives how to install each.
var Programs = map[string]string{
	"npm":         "install Node.js, which comes with npm",
	"osv-scanner": "brew install osv-scanner, or winget install Google.OSVScanner",
	"checkov":     "pipx install checkov, or brew install checkov",
}

// A Command is a whole command line. Nothing from a call or a repository is ever added to it.
type Command struct {
	Line    string `json:"command"`
	Network bool   `json:"network"`
}

// Argv gives its words.
func (c Command) Argv() []string { return strings.Fields(c.Line) }

// All gives every command that a scan may start, by name.
func All() map[string]Command {
	git := "git " + strings.Join(gitconfig.SafeOptions(false), " ")
	return map[string]Command{
		// Offline, npm reports no findings and exits with 0.
		NpmAudit: {
			"npm audit --json --package-lock-only --offline=false --audit=true --include=dev --include=optional --include=peer " +
				"--ignore-scripts --update-notifier=false --fetch-retries=1 --fetch-retry-mintimeout=500 --fetch-timeout=60000",
			true,
		},
		NpmVersion: {"npm --version", false},
		Checkov: {"checkov --directory=../files --output=json --compact --skip-download " +
			"--framework terraform terraform_json cloudformation kubernetes dockerfile github_actions gitlab_ci arm bicep serverless", false},
		// Resolving would contact the registries that a manifest names, and call analysis runs build scripts.
		OSV:        {osvWholeFolder + " .", true},
		OSVOffline: {osvWholeFolder + " --offline .", false},
		OSVVersion: {"osv-scanner --version", false},
		// Each option overrides a setting or an attribute with which a repository could run code or hide a change.
		GitHistory: {git + " -c core.quotePath=true log --all --full-history --reverse --root " +
			strings.Join(gitconfig.SafeDiffOptions, " ") +
			" --patch --unified=0 --inter-hunk-context=0 --text --no-notes " +
			"--diff-merges=first-parent --find-renames --diff-filter=d --relative --src-prefix=a/ --dst-prefix=b/ --format=commit%x20%H", false},
		GitFolder: {
			git + " rev-parse --path-format=absolute --git-common-dir --show-toplevel --is-shallow-repository",
			false,
		},
		GitCommit:  {git + " rev-parse --verify --quiet HEAD", false},
		GitRemotes: {git + ` config --local --get-regexp ^remote\..*\.url$`, false},
	}
}
