package policy

import (
	"slices"
	"strings"
)

// defaultHome is the state folder when DRAWBRIDGE_HOME is not set.
const defaultHome = "~/.drawbridge"

// Names of the built-in rules whose paths come from the settings or the environment.
const (
	rulePath      = "PATH"
	ruleSkills    = "SKILLS_PATH"
	ruleBinaries  = "Drawbridge's binaries"
	ruleRelay     = "RELAY_DIR"
	ruleHooks     = ".git/hooks"
	ruleHome      = "DRAWBRIDGE_HOME"
	ruleOtherSide = "a built-in rule of one side of the relay"
)

// deniedPlaces hold credentials, or decide what an MCP client starts. Each is
// listed for all systems, since WSL sees Windows' files.
var deniedPlaces = slices.Concat(credentialStores, browserProfiles, clientSettings, systemViews)

// credentialStores hold keys, tokens and passwords.
var credentialStores = []string{
	"~/.ssh",
	"~/.aws",
	"~/.gnupg",
	"~/.azure",
	"~/.kube",
	"~/.oci",
	"~/.password-store",
	"~/.vault-token",
	"~/.netrc",
	"~/_netrc",
	"~/.git-credentials",
	"~/.config/git/credentials",
	"~/.npmrc",
	"~/.pypirc",
	"~/.pgpass",
	"~/.docker/config.json",
	"~/.cargo/credentials",
	"~/.cargo/credentials.toml",
	"~/.gem/credentials",
	"~/.m2/settings.xml",
	"~/.gradle/gradle.properties",
	"~/.terraform.d/credentials.tfrc.json",
	"~/.config/gcloud",
	"~/.config/gh",
	"~/.config/op",
	"~/.config/rclone",
	"~/.cache/huggingface/token",
	"~/.local/share/keyrings",
	"~/.local/share/kwalletd",
	"~/.pki",
	"~/Library/Keychains",
	"~/Library/Cookies",
	"~/AppData/Roaming/gcloud",
	"~/AppData/Roaming/GitHub CLI",
	"~/AppData/Roaming/gnupg",
	"~/AppData/Roaming/Microsoft/Credentials",
	"~/AppData/Local/Microsoft/Credentials",
	"~/AppData/Roaming/Microsoft/Protect",
}

// browserProfiles are not searched for links: they are large, and some link to the person's Documents and Downloads.
var browserProfiles = []string{
	"~/.mozilla",
	"~/.config/mozilla",
	"~/.thunderbird",
	"~/snap/firefox",
	"~/snap/chromium",
	"~/.var/app/org.mozilla.firefox",
	"~/.config/google-chrome",
	"~/.config/chromium",
	"~/.config/microsoft-edge",
	"~/.config/BraveSoftware",
	"~/.config/vivaldi",
	"~/.config/opera",
	"~/Library/Safari",
	"~/Library/Containers/com.apple.Safari",
	"~/Library/Application Support/Firefox",
	"~/Library/Application Support/Google/Chrome",
	"~/Library/Application Support/Chromium",
	"~/Library/Application Support/Microsoft Edge",
	"~/Library/Application Support/BraveSoftware",
	"~/Library/Application Support/Arc",
	"~/AppData/Roaming/Mozilla",
	"~/AppData/Local/Google/Chrome",
	"~/AppData/Local/Chromium",
	"~/AppData/Local/Microsoft/Edge",
	"~/AppData/Local/BraveSoftware",
	"~/AppData/Roaming/Opera Software",
}

// clientSettings hold the credentials of MCP clients, and say which programs they start.
var clientSettings = []string{
	"~/.config/Claude",
	"~/.config/Claude-3p",
	"~/Library/Application Support/Claude",
	"~/Library/Application Support/Claude-3p",
	"~/AppData/Roaming/Claude",
	"~/AppData/Roaming/Claude-3p",
	"~/AppData/Local/Claude-3p",
	"~/AppData/Local/Packages/Claude_*",
	"~/AppData/Local/Claude",
	"~/Library/Logs/Claude",
	"~/.claude.json*",
	"~/.claude/.credentials.json",
	"~/.claude/backups",
	"~/.codex",
	"~/.gemini",
	"~/.mcp-auth",
	"~/.cursor/mcp.json",
	"~/.copilot",
	"~/.codeium",
	"~/.config/devin",
	"~/AppData/Roaming/devin",
	"~/.config/Code/User",
	"~/Library/Application Support/Code/User",
	"~/AppData/Roaming/Code/User",
	"~/.config/Cursor/User",
	"~/Library/Application Support/Cursor/User",
	"~/AppData/Roaming/Cursor/User",
}

// systemViews are folders in which the system shows what other rules hide.
var systemViews = []string{
	// These give the environment and memory of the person's other programs.
	"/proc", "/sys",
	// macOS shows every file a second time here, under names that no rule would match.
	"/System/Volumes/Data", "/.vol", "/.nofollow", "/.resolve",
}

// protectedPlaces run code later, outside the fence.
var protectedPlaces = []string{
	"~/.gitconfig", "~/.config/git",
	"~/.profile", "~/.bashrc", "~/.bashrc.d", "~/.bash_profile", "~/.bash_login", "~/.bash_logout", "~/.bash_aliases",
	"~/.zshrc", "~/.zshenv", "~/.zprofile", "~/.zlogin", "~/.zlogout", "~/.oh-my-zsh", "~/.config/fish",
	"~/.cshrc", "~/.tcshrc", "~/.kshrc", "~/.login",
	"~/.xinitrc", "~/.xprofile", "~/.xsession", "~/.xsessionrc", "~/.pam_environment", "~/.config/environment.d",
	"~/.config/powershell", "~/Documents/PowerShell", "~/Documents/WindowsPowerShell",
	"~/OneDrive*/*/PowerShell", "~/OneDrive*/*/WindowsPowerShell",
	"~/.config/autostart", "~/.config/systemd", "~/.local/share/systemd", "~/.local/share/applications",
	"~/Library/LaunchAgents", "~/AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup",
	"~/.claude/hooks", "~/.claude/plugins",
	"/etc/profile", "/etc/profile.d", "/etc/cron.d", "/etc/systemd", "/etc/xdg/autostart",
	"/Library/LaunchAgents", "/Library/LaunchDaemons",
}

// personalPrograms are on most people's PATH, though not on the thin one that Desktop gives a bridge.
var personalPrograms = []string{
	"~/bin",
	"~/.local/bin",
	"~/go/bin",
	"~/.cargo/bin",
	"/usr/local/bin",
	"/opt/homebrew/bin",
}

// A projectRule protects paths that run code later, in any folder.
type projectRule struct {
	name  string
	globs []string // each also covers what is below it
}

// projectRules are the never-writable files of git, editors and MCP clients. A rule's first glob is its usual place.
var projectRules = []projectRule{
	{name: ruleHooks, globs: []string{".git/hooks", ".git/modules/**/hooks", ".git/worktrees/*/hooks"}},
	{name: ".git/config", globs: []string{
		".git/config", ".git/config.worktree", ".git/commondir",
		".git/modules/**/config", ".git/modules/**/config.worktree", ".git/modules/**/commondir",
		".git/worktrees/*/config", ".git/worktrees/*/config.worktree", ".git/worktrees/*/commondir",
	}},
	{name: ".mcp.json", globs: []string{".mcp.json"}},
	{name: ".claude/settings*.json", globs: []string{".claude/settings*.json"}},
	{name: ".vscode/tasks.json", globs: []string{".vscode/tasks.json"}},
	{name: ".vscode/mcp.json", globs: []string{".vscode/mcp.json"}},
	{name: ".cursor/mcp.json", globs: []string{".cursor/mcp.json"}},
	{name: ".codex/config.toml", globs: []string{".codex/config.toml"}},
	{name: ".gemini/settings.json", globs: []string{".gemini/settings.json"}},
	{name: ".devin/mcp_config.json", globs: []string{".devin/mcp_config.json"}},
}

// ProjectGlobs returns the globs of the rules for projects that are in force. Each holds in any folder.
func (s Settings) ProjectGlobs() (globs []string) {
	for _, rule := range projectRules {
		if s.inForce(rule.name) {
			globs = append(globs, rule.globs...)
		}
	}
	return globs
}

// files returns the paths in a project that other programs read because of this rule.
func (r projectRule) files() []string {
	if glob := r.globs[0]; strings.Contains(glob, "*") {
		return []string{strings.Replace(glob, "*", "", 1), strings.Replace(glob, "*", ".local", 1)}
	}
	return r.globs[:1]
}

// isProjectName reports whether a name is one that the project rules start with.
func isProjectName(name string) bool {
	return name[0] == '.' && (slices.Contains(mustBeFolders, key(name)) || key(name) == ".mcp.json")
}

// mustBeFolders may not be files or links, which would lead the rules above elsewhere.
var mustBeFolders = []string{".git", ".claude", ".vscode", ".cursor", ".codex", ".gemini", ".devin"}

// liftableNames returns the names of the rules that the config file can turn off. It leaves out DRAWBRIDGE_HOME, since
// a model that could write there could widen its own policy.
func liftableNames() []string {
	names := slices.Concat(deniedPlaces, protectedPlaces, mustBeFolders,
		[]string{rulePath, ruleSkills, ruleBinaries, ruleRelay})
	for _, rule := range projectRules {
		names = append(names, rule.name)
	}
	return names
}

// IsProjectRule reports whether a rule's name is that of a rule which holds in any project.
func IsProjectRule(name string) bool {
	return slices.Contains(mustBeFolders, name) ||
		slices.ContainsFunc(projectRules, func(rule projectRule) bool { return rule.name == name })
}
