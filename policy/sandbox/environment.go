package sandbox

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// commandVariable is set in every command's environment.
const commandVariable = "DRAWBRIDGE_COMMAND"

// ErrOnlyForThePerson is the refusal for a process that is InCommand.
var ErrOnlyForThePerson = errors.New("this is for the person, and not for a command that a bridge runs")

// InCommand reports whether this process is part of a command that a bridge runs.
func InCommand() bool { return os.Getenv(commandVariable) != "" }

// safeVariables hold no secret. The second group says where toolchains are.
var safeVariables = strings.Fields(`
	HOME USER LOGNAME SHELL LANG LANGUAGE LC_ALL LC_CTYPE LC_COLLATE LC_MESSAGES TZ
	SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT OS USERNAME USERPROFILE HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA
	PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS
	PROGRAMW6432 ALLUSERSPROFILE COMMONPROGRAMFILES PSMODULEPATH

	GOROOT GOPATH GOMODCACHE JAVA_HOME CARGO_HOME RUSTUP_HOME NVM_DIR PYENV_ROOT RBENV_ROOT ASDF_DATA_DIR VOLTA_HOME
	DOTNET_ROOT DEVELOPER_DIR SDKROOT GOPRIVATE GONOSUMDB GONOPROXY GOSUMDB`)

// unattended holds the variables that keep programs from waiting for a person, and from drawing.
var unattended = map[string]string{
	"TERM":                "dumb",
	"NO_COLOR":            "1",
	"PAGER":               "cat",
	"GIT_PAGER":           "cat",
	"GIT_EDITOR":          "true",
	"GIT_TERMINAL_PROMPT": "0",
	"PYTHONUNBUFFERED":    "1",
	commandVariable:       "1",
}

// A login is the environment of the person's login shell. Desktop gives a bridge a much thinner one.
type login struct {
	variables map[string]string
	path      []string // the login shell's folders, then the bridge's own
}

// get returns a variable's value. It prefers the bridge's own, which a client's entry can set.
func (l login) get(name string) string { return cmp.Or(os.Getenv(name), l.variables[name]) }

// loginEnvironment asks the login shell for its variables, and joins its PATH with the bridge's.
func loginEnvironment(p *policy.Policy) login {
	l := login{variables: askLoginShell(p)}
	folders := slices.Concat(filepath.SplitList(l.variables["PATH"]), filepath.SplitList(os.Getenv("PATH")))
	for _, folder := range folders {
		folder = filepath.Clean(folder)
		if filepath.IsAbs(folder) && !slices.Contains(l.path, folder) {
			l.path = append(l.path, folder)
		}
	}
	return l
}

// isSecret reports whether a variable, given as NAME or NAME=value, is one of policy.SecretVariables.
func isSecret(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains(policy.SecretVariables, strings.ToUpper(name))
}

// safeEnvironment returns those of safeVariables and of the further names that have a value.
func safeEnvironment(get func(string) string, more ...string) map[string]string {
	variables := map[string]string{}
	for _, name := range slices.Concat(safeVariables, more) {
		if value := get(name); value != "" && !isSecret(name) {
			variables[name] = value
		}
	}
	return variables
}

// envList returns the variables as NAME=value, sorted by name.
func envList(variables map[string]string) (env []string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, name+"="+variables[name])
	}
	return env
}

// environment returns the variables that every command under a plan starts with.
// h is nil where commands have no home of their own.
func environment(p *policy.Policy, l login, base *plan, h *home) []string {
	variables := maps.Clone(unattended)
	variables["LANG"] = "C.UTF-8"
	if runtime.GOOS == "darwin" {
		variables["LANG"] = "en_US.UTF-8"
	}
	maps.Copy(variables, safeEnvironment(l.get, slices.Concat(authorityVariables, p.PassEnv)...))
	variables["PATH"] = strings.Join(l.path, string(filepath.ListSeparator))
	if !base.isFenced() {
		for _, name := range []string{"TMPDIR", "TEMP", "TMP"} {
			variables[name] = os.TempDir()
		}
		if runtime.GOOS == "windows" { // Otherwise a project's own npm.cmd would stand in for the one that is allowed.
			variables["NoDefaultCurrentDirectoryInExePath"] = "1"
		}
		return envList(variables)
	}

	maps.Copy(variables, scratchVariables(base.Temp.Inside, base.Cache.Inside))
	switch base.Mechanism {
	case Seatbelt:
		maps.Copy(variables, macVariables(base.Temp.Inside, base.Cache.Inside))
	case Landlock:
		variables["JAVA_TOOL_OPTIONS"] = strings.TrimSpace(
			variables["JAVA_TOOL_OPTIONS"] + " " + javaTempOption(base.Temp.Inside),
		)
	}
	if !p.Network {
		variables["npm_config_update_notifier"] = "false"
	}
	if h == nil {
		return envList(variables)
	}
	h.addVariables(variables)
	for name, address := range registryVariables(l) {
		variables[name] = cmp.Or(variables[name], address)
	}
	// The person's module cache cannot be written, so Go fills a private one, from theirs where it can.
	proxy := cmp.Or(l.get("GOPROXY"), goSetting("GOPROXY", l.path...), "direct")
	if strings.Contains(proxy, "@") { // It has a password.
		proxy = "direct"
	}
	downloads := url.URL{Scheme: "file", Path: filepath.Join(goModuleCache(l), "cache", "download")}
	variables["GOPROXY"] = downloads.String() + "|" + cmp.Or(variables["GOPROXY"], proxy)
	variables["GOMODCACHE"] = filepath.Join(base.Cache.Inside, "go-mod")
	return envList(variables)
}

// scratchVariables returns the variables that point programs at the commands' private folders.
func scratchVariables(temp, cache string) map[string]string {
	return map[string]string{
		"TMPDIR":            temp,
		"TMPPREFIX":         filepath.Join(temp, "zsh"),
		"GIT_CONFIG_GLOBAL": filepath.Join(temp, gitConfigName),
		"XDG_CACHE_HOME":    cache,
		"XDG_STATE_HOME":    filepath.Join(cache, "state"),
		"GOCACHE":           filepath.Join(cache, "go-build"),
		"npm_config_cache":  filepath.Join(cache, "npm"),
		"YARN_CACHE_FOLDER": filepath.Join(cache, "yarn"),
		"PIP_CACHE_DIR":     filepath.Join(cache, "pip"),
		"UV_CACHE_DIR":      filepath.Join(cache, "uv"),
		"UV_LINK_MODE":      "copy", // No hard link leads from the cache into a project, and uv would warn each time.
		"CCACHE_DIR":        filepath.Join(cache, "ccache"),
		"GRADLE_USER_HOME":  filepath.Join(cache, "gradle"),
		"DENO_DIR":          filepath.Join(cache, "deno"),
		"DOTNET_CLI_HOME":   filepath.Join(cache, "dotnet"),
	}
}

// goSettingsFile returns the path of the file that `go env -w` writes.
func goSettingsFile() string {
	settings, _ := os.UserConfigDir()
	return filepath.Join(settings, "go", "env")
}

// goSetting returns what `go env -w` has saved, or else the default of a Go installation whose program is in one of
// these folders.
func goSetting(name string, programs ...string) string {
	files := []string{goSettingsFile()}
	for _, folder := range programs {
		files = append(files, filepath.Join(policy.RealPath(filepath.Join(folder, "go")), "..", "..", "go.env"))
	}
	for _, file := range files {
		settings, _ := os.ReadFile(file)
		if found := regexp.MustCompile(`(?m)^` + name + `=(\S+)`).FindSubmatch(settings); found != nil {
			return string(found[1])
		}
	}
	return ""
}

// goModuleCache returns the folder of the person's own Go module cache.
func goModuleCache(l login) string {
	home, _ := os.UserHomeDir()
	workspace := filepath.SplitList(cmp.Or(l.get("GOPATH"), goSetting("GOPATH"), filepath.Join(home, "go")))[0]
	return cmp.Or(l.get("GOMODCACHE"), goSetting("GOMODCACHE"), filepath.Join(workspace, "pkg", "mod"))
}

// overrideEnv returns env with the variables of by in place of those of the same names. Each name occurs once, since
// programs differ on which of two they take.
func overrideEnv(env, by []string) []string {
	return append(slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name := variable[:strings.IndexByte(variable, '=')+1]
		return slices.ContainsFunc(by, func(other string) bool { return strings.HasPrefix(other, name) })
	}), by...)
}

// Getenv returns a variable's value in an environment.
func Getenv(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}
