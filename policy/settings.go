package policy

import (
	"log/slog"
	"path/filepath"
	"time"
)

// Settings are what the person chose. docs/settings.md describes each one.
type Settings struct {
	// Home is DRAWBRIDGE_HOME. It holds the config file, so only the environment can set it.
	Home string

	AllowedPaths []string
	// Writes says, for those of AllowedPaths that state it, whether they may be written. The others follow ReadOnly.
	Writes        map[string]bool
	ReadOnly      bool
	ReadOnlyPaths []string
	DeniedPaths   []string
	Lift          []string
	MaxFileSize   int64
	UndoMaxSize   int64
	UndoDays      int

	Timeout           time.Duration
	MaxMemory         int64 // zero is half of the machine's
	MaxScratch        int64 // zero is no limit
	AllowedCommands   [][]string
	BlockedCommands   [][]string
	Network           bool
	Sandbox           string
	PassEnv           []string
	Approvals         string
	ScriptedApprovals bool

	SkillsPath, EnabledSkills []string
	RelayDir                  string
	JobBridges                []string

	LogLevel slog.Level

	// own holds the values of the declared settings, by key. The map is replaced, and never changed.
	own map[string]any

	programs []string // folders that are on the person's PATH, though not on this process's

	// These name the sources that override the config file's shared ALLOWED_PATHS and READ_ONLY, if any do.
	foldersSource, readOnlySource string

	// A Grant sets these. The folders of pinned settings are not followed as links.
	start             string
	hidden, protected []string
	pinned            bool
}

// ConfigFile is the path of the config file.
func (s Settings) ConfigFile() string { return filepath.Join(s.Home, "config.yaml") }

// writes reports whether one of AllowedPaths may be written.
func (s Settings) writes(folder string) bool {
	if write, stated := s.Writes[folder]; stated {
		return write
	}
	return !s.ReadOnly
}

// SetAllowedPaths replaces the allowed folders with some that all follow ReadOnly.
func (s *Settings) SetAllowedPaths(folders []string) { s.AllowedPaths, s.Writes = folders, nil }

// SetReadOnly overrides ReadOnly. Turning it on also binds the folders that state that they may be written.
func (s *Settings) SetReadOnly(readOnly bool) {
	s.ReadOnly = readOnly
	if readOnly {
		s.Writes = nil
	}
}

// A setting ties one key of the config file to its variable, its default and its field.
type setting struct {
	key      string
	variable string // empty: only the config file may set it
	initial  any
	parse    func(s *Settings, value any) error
}

func field[T any](parse func(any) (T, error), of func(*Settings) *T) func(*Settings, any) error {
	return func(s *Settings, value any) (err error) {
		*of(s), err = parse(value)
		return err
	}
}

// settingTable has the policy's own settings, and then those of the bridges.
var settingTable = append([]setting{
	{"allowedPaths", "ALLOWED_PATHS", "", parseAllowedPaths},
	{"readOnly", "READ_ONLY", true, field(ParseSwitch, func(s *Settings) *bool { return &s.ReadOnly })},
	{
		"readOnlyPaths",
		"READ_ONLY_PATHS",
		"",
		field(parseFolders, func(s *Settings) *[]string { return &s.ReadOnlyPaths }),
	},
	{"deniedPaths", "DENIED_PATHS", "", field(parseGlobs, func(s *Settings) *[]string { return &s.DeniedPaths })},
	{"lift", "", "", field(parseLifted, func(s *Settings) *[]string { return &s.Lift })},
	{"maxFileSize", "MAX_FILE_SIZE", "64MB", field(ParseSize, func(s *Settings) *int64 { return &s.MaxFileSize })},
	{"undoMaxSize", "UNDO_MAX_SIZE", "5GB", field(ParseSize, func(s *Settings) *int64 { return &s.UndoMaxSize })},
	{"undoDays", "UNDO_DAYS", 30, field(parseUndoDays, func(s *Settings) *int { return &s.UndoDays })},
	{"timeout", "TIMEOUT", "10m", field(ParseDuration, func(s *Settings) *time.Duration { return &s.Timeout })},
	{"maxMemory", "MAX_MEMORY", "auto", field(parseMemory, func(s *Settings) *int64 { return &s.MaxMemory })},
	{"maxScratch", "MAX_SCRATCH", "20GB", field(ParseSize, func(s *Settings) *int64 { return &s.MaxScratch })},
	{
		"allowedCommands",
		"ALLOWED_COMMANDS",
		"",
		field(parseCommands, func(s *Settings) *[][]string { return &s.AllowedCommands }),
	},
	{
		"blockedCommands",
		"BLOCKED_COMMANDS",
		"",
		field(parseCommands, func(s *Settings) *[][]string { return &s.BlockedCommands }),
	},
	{"network", "NETWORK", false, field(ParseSwitch, func(s *Settings) *bool { return &s.Network })},
	{
		"sandbox",
		"SANDBOX",
		"auto",
		field(OneOf("auto", "off", "bwrap", "landlock", "seatbelt"), func(s *Settings) *string { return &s.Sandbox }),
	},
	{"passEnv", "PASS_ENV", "", field(ParseNames, func(s *Settings) *[]string { return &s.PassEnv })},
	{
		"approvals",
		"APPROVALS",
		"person",
		field(OneOf("person", "client"), func(s *Settings) *string { return &s.Approvals }),
	},
	{"scriptedApprovals", "", false, field(ParseSwitch, func(s *Settings) *bool { return &s.ScriptedApprovals })},
	{
		"skillsPath",
		"SKILLS_PATH",
		"~/.claude/skills",
		field(parseFolders, func(s *Settings) *[]string { return &s.SkillsPath }),
	},
	{"enabledSkills", "ENABLED_SKILLS", "", field(ParseNames, func(s *Settings) *[]string { return &s.EnabledSkills })},
	{"relayDir", "RELAY_DIR", "", field(ParseFolder, func(s *Settings) *string { return &s.RelayDir })},
	{"jobBridges", "JOB_BRIDGES", "", field(parseBridges, func(s *Settings) *[]string { return &s.JobBridges })},
	{"logLevel", "LOG_LEVEL", "info", field(parseLogLevel, func(s *Settings) *slog.Level { return &s.LogLevel })},
}, bridgeSettings()...)
