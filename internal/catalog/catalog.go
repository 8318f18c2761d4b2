// Package catalog is the one list of Drawbridge's bridges and helper programs.
//
// The policy, the command line, the gateway, doctor and the release all go by it, so a new bridge is added here alone.
// It holds only facts, and imports none of the code that it describes.
package catalog

import (
	"slices"
	"strings"
)

// The programs that are not bridges.
const (
	// CommandLine is the person's own command.
	CommandLine = "drawbridge"
	// Reader reads, changes and makes documents.
	Reader = "drawbridge-reader"
	// Runner runs the code of skills.
	Runner = "drawbridge-runner"
	// Finder finds secrets, and the packages in lockfiles.
	Finder = "drawbridge-finder"
	// Exporter sends the audit chain to an OTLP endpoint.
	Exporter = "drawbridge-exporter"
	// PluginHost serves the gateway's plugins.
	PluginHost = "drawbridge-plugins"
)

// OnlyPluginsVariable names, with commas, the only plugins that the PluginHost is to open.
const OnlyPluginsVariable = "DRAWBRIDGE_ONLY_PLUGINS"

// Suffix follows a bridge's name in the name of its program.
const Suffix = "-bridge"

// A Bridge is one capability, which one program serves.
type Bridge struct {
	Name string
	// Description is what Claude Desktop shows of its bundle.
	Description string
	// Instructions tell a model, in a sentence or two, what no one tool's description does.
	Instructions string
	// Verbs says in a line what `drawbridge <name> <verb>` does. It is empty for a bridge with no verbs.
	Verbs string
	// Helper is the program that it starts for part of its work, if any.
	Helper string
	// NeedsFolders says that it is of no use without an allowed folder.
	NeedsFolders bool
	// Acts says that READ_ONLY bears on it even though it needs no folder.
	Acts bool
	// Settings are those that only this bridge interprets.
	Settings []Setting
}

// A Setting is a key of the config file. Its owner gives it a type with policy.Declare.
type Setting struct {
	Key string
	// Variable is its name in the environment. It is empty if only the config file may set it.
	Variable string
	Default  string
}

// Bridges lists every bridge, in the order in which the gateway and the docs show them.
var Bridges = []Bridge{{
	Name:         "filesystem",
	Instructions: "Change files with edit_file. undo_change takes back any change, a command's too.",
	Description:  "Read, find and change files in folders that you choose. Every change can be undone.",
	Helper:       Reader, NeedsFolders: true,
}, {
	Name: "shell",
	Instructions: "Commands are fenced. A [fence: ...] line says what the person can allow: " +
		"tell them, and seek no way round.",
	Description:  "Run commands, fenced into folders that you choose. On Windows each needs your approval.",
	NeedsFolders: true,
}, {
	Name:         "search",
	Instructions: "Before work on a project, call get_project_info, and follow the instructions that it gives.",
	Description:  "Search folders that you choose, by text or by symbol.",
	Helper:       Reader, NeedsFolders: true,
	Settings: []Setting{{Key: "languageServers"}},
}, {
	Name:         "skills",
	Instructions: "auto_skill_match gives a playbook for a task in software or documents.",
	Description:  "Playbooks for software and office work, and your own skills.",
	Verbs:        "Make, sign, add and check skills",
	Helper:       Runner,
	Settings: []Setting{
		{Key: "verifiedSkillMemory", Variable: "VERIFIED_SKILL_MEMORY", Default: "64MB"},
		{Key: "verifiedSkillTimeout", Variable: "VERIFIED_SKILL_TIMEOUT", Default: "30s"},
		{Key: "untrustedSkillMemory", Variable: "UNTRUSTED_SKILL_MEMORY", Default: "128MB"},
		{Key: "untrustedSkillTimeout", Variable: "UNTRUSTED_SKILL_TIMEOUT", Default: "45s"},
	},
}, {
	Name:         "task",
	Instructions: "Keep work that outlasts this chat as tasks.",
	Description:  "Keep tasks that outlast a chat.",
	Verbs:        "Show the task board; export, import and restore tasks",
}, {
	Name:         "memory",
	Instructions: "Look in search_nodes for what the person has told you before, and save what will matter later.",
	Description:  "Keep knowledge that outlasts a chat.",
	Verbs:        "Export, import, restore and forget memories",
}, {
	Name:         "compliance",
	Instructions: "Start a compliance check with compliance_scan_repo. Tickets need the person's approval.",
	Description: "Scan a repository in support of a SOC 2 audit. " +
		"It downloads advisories from OSV if you allow that, and sends no package's name out.",
	Verbs:  "Scan in CI, fetch advisories, accept a risk, check an audit packet, or open the dashboard",
	Helper: Finder, NeedsFolders: true,
	Settings: []Setting{
		{Key: "advisoryUrl", Variable: "ADVISORY_URL", Default: "https://osv-vulnerabilities.storage.googleapis.com"},
		{Key: "hoursPerSecret", Variable: "HOURS_PER_SECRET", Default: "0.75"},
		{Key: "hoursPerVulnerability", Variable: "HOURS_PER_VULNERABILITY", Default: "0.25"},
		{Key: "hoursPerInfrastructure", Variable: "HOURS_PER_INFRASTRUCTURE", Default: "0.5"},
	},
}, {
	Name:         "relay",
	Instructions: "Call check_inbox for messages from the other Claude.",
	Description:  "Hand work to Claude Code, and answer its questions. Jobs need the other bridges, from the archive.",
	Verbs:        "Pair Desktop with Claude Code, run its jobs, and see the queues",
	NeedsFolders: true,
	Settings: []Setting{
		{Key: "relaySide", Variable: "RELAY_SIDE", Default: "desktop"},
		{Key: "claudePath", Variable: "CLAUDE_PATH"},
	},
}, {
	Name:         "app",
	Instructions: "To check an app, trust its oracles over what its window says.",
	Description:  "Look inside your own running Electron app, or a browser that you have started for it.",
	Acts:         true,
	Settings: []Setting{
		{Key: "app", Variable: "DRAWBRIDGE_APP"},
		{Key: "inspect", Variable: "DRAWBRIDGE_INSPECT"},
		{Key: "cdp", Variable: "DRAWBRIDGE_CDP"},
	},
}}

// Named returns the bridge with this name, or the zero Bridge if there is none.
func Named(name string) Bridge {
	if i := slices.IndexFunc(Bridges, func(b Bridge) bool { return b.Name == name }); i >= 0 {
		return Bridges[i]
	}
	return Bridge{}
}

// Names returns the name of each bridge.
func Names() []string {
	names := make([]string, len(Bridges))
	for i, b := range Bridges {
		names[i] = b.Name
	}
	return names
}

// Programs returns the name of each of Drawbridge's programs.
func Programs() []string {
	programs := []string{CommandLine, PluginHost, Exporter}
	for _, b := range Bridges {
		programs = append(programs, b.Name+Suffix)
		if b.Helper != "" && !slices.Contains(programs, b.Helper) {
			programs = append(programs, b.Helper)
		}
	}
	return programs
}

// BridgeOf returns the name of the bridge that a program of this name serves, or "" if it serves none.
func BridgeOf(program string) string {
	if name, hasSuffix := strings.CutSuffix(strings.TrimSuffix(program, ".exe"), Suffix); hasSuffix {
		return Named(name).Name
	}
	return ""
}

// NeedsFolders reports whether the named bridge is of no use without an allowed folder.
func NeedsFolders(name string) bool { return Named(name).NeedsFolders }

// Acts reports whether READ_ONLY bears on the named bridge.
func Acts(name string) bool { return Named(name).NeedsFolders || Named(name).Acts }

// Instructions returns what a server that offers these bridges tells a model at the start.
func Instructions(names ...string) string {
	var sentences []string
	takesPaths := false
	for _, name := range names {
		if b := Named(name); b.Instructions != "" {
			sentences, takesPaths = append(sentences, b.Instructions), takesPaths || b.NeedsFolders
		}
	}
	if takesPaths {
		sentences = append(sentences, "A relative path starts at the first allowed folder.")
	}
	return strings.Join(sentences, " ")
}
