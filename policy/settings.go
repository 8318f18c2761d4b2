package policy

import (
	"cmp"
	"log/slog"
	"path/filepath"
	"sync/atomic"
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

	Timeout         time.Duration
	MaxMemory       int64 // zero is half of the machine's
	MaxScratch      int64 // zero is no limit
	AllowedCommands [][]string
	BlockedCommands [][]string
	// Network is NETWORK=true, and AsksForHosts is NETWORK=ask. Read AllowedHosts with Hosts.
	Network, AsksForHosts bool
	AllowedHosts          Hosts
	Sandbox               string
	PassEnv               []string
	Approvals             string
	ScriptedApprovals     bool

	SkillsPath, EnabledSkills []string
	// ModelPath is the folder that the person has named for the embedding model. ModelFolder gives the one in use.
	ModelPath  string
	RelayDir   string
	JobBridges []string

	// StoreURL and OTLPHeaders hold secrets, so they do not go along when settings are handed to another process.
	StoreURL, OTLPHeaders string `json:"-"`
	OTLPEndpoint          string `json:"-"`
	// Person is the name that was set. PersonsName gives the one in use.
	Person, SharedMemory string

	LogLevel slog.Level

	// Plugin names the plugin that these settings are for, if any. It has a home and a cache of its own, whatever its
	// folders are, so that no command can put code there.
	Plugin string

	// Ceiling is the managed policy, or nil.
	Ceiling *Ceiling `json:"-"`

	// own holds the values of the declared settings, by key. The map is replaced, and never changed.
	own map[string]any

	programs []string // folders that are on the person's PATH, though not on this process's

	// These name the sources that override the config file's shared ALLOWED_PATHS and READ_ONLY, if any do.
	foldersSource, readOnlySource string
	// hostsSource does the same for ALLOWED_HOSTS. liveHosts, if set, has the hosts as a Follower last found them.
	hostsSource string
	liveHosts   *atomic.Pointer[Hosts]

	// A Grant sets these. The folders of pinned settings are not followed as links.
	start             string
	hidden, protected []string
	pinned            bool
}

// ConfigFile returns the path of the config file.
func (s Settings) ConfigFile() string { return filepath.Join(s.Home, "config.yaml") }

// writes reports whether one of AllowedPaths may be written.
func (s Settings) writes(folder string) bool {
	if write, stated := s.Writes[folder]; stated {
		return write
	}
	return !s.ReadOnly
}

// ModelFolder returns the folder of the embedding model.
func (s Settings) ModelFolder() string { return cmp.Or(s.ModelPath, filepath.Join(s.Home, "model")) }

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
	initial  any    // the default, as the person would write it
	// parse checks a value as the person wrote it, and stores it in its field.
	parse func(s *Settings, value any) error
}

// field returns a setting's parse function, which stores the result of a parser in the field that of points to.
func field[T any](parse func(any) (T, error), of func(*Settings) *T) func(*Settings, any) error {
	return func(s *Settings, value any) (err error) {
		*of(s), err = parse(value)
		return err
	}
}

// settingTable has a row for each of the policy's own settings, and then for those of the bridges.
var settingTable = append([]setting{
	{
		key: "allowedPaths", variable: "ALLOWED_PATHS", initial: "",
		parse: parseAllowedPaths,
	},
	{
		key: "readOnly", variable: "READ_ONLY", initial: true,
		parse: field(ParseSwitch, func(s *Settings) *bool { return &s.ReadOnly }),
	},
	{
		key: "readOnlyPaths", variable: "READ_ONLY_PATHS", initial: "",
		parse: field(parseFolders, func(s *Settings) *[]string { return &s.ReadOnlyPaths }),
	},
	{
		key: "deniedPaths", variable: "DENIED_PATHS", initial: "",
		parse: field(parseGlobs, func(s *Settings) *[]string { return &s.DeniedPaths }),
	},
	{
		key: "lift", initial: "",
		parse: field(parseLifted, func(s *Settings) *[]string { return &s.Lift }),
	},
	{
		key: "maxFileSize", variable: "MAX_FILE_SIZE", initial: "64MB",
		parse: field(ParseSize, func(s *Settings) *int64 { return &s.MaxFileSize }),
	},
	{
		key: "undoMaxSize", variable: "UNDO_MAX_SIZE", initial: "5GB",
		parse: field(ParseSize, func(s *Settings) *int64 { return &s.UndoMaxSize }),
	},
	{
		key: "undoDays", variable: "UNDO_DAYS", initial: 30,
		parse: field(parseUndoDays, func(s *Settings) *int { return &s.UndoDays }),
	},
	{
		key: "timeout", variable: "TIMEOUT", initial: "10m",
		parse: field(ParseDuration, func(s *Settings) *time.Duration { return &s.Timeout }),
	},
	{
		key: "maxMemory", variable: "MAX_MEMORY", initial: "auto",
		parse: field(parseMemory, func(s *Settings) *int64 { return &s.MaxMemory }),
	},
	{
		key: "maxScratch", variable: "MAX_SCRATCH", initial: "20GB",
		parse: field(ParseSize, func(s *Settings) *int64 { return &s.MaxScratch }),
	},
	{
		key: "allowedCommands", variable: "ALLOWED_COMMANDS", initial: "",
		parse: field(parseCommands, func(s *Settings) *[][]string { return &s.AllowedCommands }),
	},
	{
		key: "blockedCommands", variable: "BLOCKED_COMMANDS", initial: "",
		parse: field(parseCommands, func(s *Settings) *[][]string { return &s.BlockedCommands }),
	},
	{
		key: "network", variable: "NETWORK", initial: NetworkAsk,
		parse: (*Settings).SetNetwork,
	},
	{
		key: "allowedHosts", variable: "ALLOWED_HOSTS", initial: "",
		parse: field(ParseHosts, func(s *Settings) *Hosts { return &s.AllowedHosts }),
	},
	{
		key: "sandbox", variable: "SANDBOX", initial: "auto",
		parse: field(parseSandbox, func(s *Settings) *string { return &s.Sandbox }),
	},
	{
		key: "passEnv", variable: "PASS_ENV", initial: "",
		parse: field(ParseNames, func(s *Settings) *[]string { return &s.PassEnv }),
	},
	{
		key: "approvals", variable: "APPROVALS", initial: "person",
		parse: field(OneOf("person", "client"), func(s *Settings) *string { return &s.Approvals }),
	},
	{
		key: "scriptedApprovals", initial: false,
		parse: field(ParseSwitch, func(s *Settings) *bool { return &s.ScriptedApprovals }),
	},
	{
		key: "skillsPath", variable: "SKILLS_PATH", initial: "~/.claude/skills",
		parse: field(parseFolders, func(s *Settings) *[]string { return &s.SkillsPath }),
	},
	{
		key: "enabledSkills", variable: "ENABLED_SKILLS", initial: "",
		parse: field(ParseNames, func(s *Settings) *[]string { return &s.EnabledSkills }),
	},
	{
		key: "modelPath", variable: "MODEL_PATH", initial: "",
		parse: field(ParseFolder, func(s *Settings) *string { return &s.ModelPath }),
	},
	{
		key: "relayDir", variable: "RELAY_DIR", initial: "",
		parse: field(ParseFolder, func(s *Settings) *string { return &s.RelayDir }),
	},
	{
		key: "jobBridges", variable: "JOB_BRIDGES", initial: "",
		parse: field(parseBridges, func(s *Settings) *[]string { return &s.JobBridges }),
	},
	{
		key: "storeUrl", variable: "STORE_URL", initial: "",
		parse: field(ParseText, func(s *Settings) *string { return &s.StoreURL }),
	},
	{
		key: "storePerson", variable: "STORE_PERSON", initial: "",
		parse: field(ParseText, func(s *Settings) *string { return &s.Person }),
	},
	{
		key: "sharedMemory", variable: "SHARED_MEMORY", initial: "",
		parse: field(parseMemoryName, func(s *Settings) *string { return &s.SharedMemory }),
	},
	{
		key: "otlpEndpoint", variable: "OTEL_EXPORTER_OTLP_ENDPOINT", initial: "",
		parse: field(ParseText, func(s *Settings) *string { return &s.OTLPEndpoint }),
	},
	{
		key: "otlpHeaders", variable: "OTEL_EXPORTER_OTLP_HEADERS", initial: "",
		parse: field(ParseText, func(s *Settings) *string { return &s.OTLPHeaders }),
	},
	{
		key: "logLevel", variable: "LOG_LEVEL", initial: "info",
		parse: field(parseLogLevel, func(s *Settings) *slog.Level { return &s.LogLevel }),
	},
}, bridgeSettings()...)

// parseSandbox parses the choice of a mechanism for the fence.
var parseSandbox = OneOf("auto", SandboxOff, "bwrap", "landlock", "seatbelt")
