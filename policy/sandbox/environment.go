package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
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

	GOROOT GOPATH GOMODCACHE JAVA_HOME CARGO_HOME RUSTUP_HOME NVM_DIR PYENV_ROOT RBENV_ROOT ASDF_DATA_DIR VOLTA_HOME
	DOTNET_ROOT DEVELOPER_DIR SDKROOT`)

// unattended keeps programs from waiting for a person, and from drawing.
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

// get prefers the bridge's own value, which a client's entry can set.
func (l login) get(name string) string { return cmp.Or(os.Getenv(name), l.variables[name]) }

func loginEnvironment(p *policy.Policy) login {
	l := login{variables: askLoginShell(p)}
	for _, folder := range slices.Concat(filepath.SplitList(l.variables["PATH"]), filepath.SplitList(os.Getenv("PATH"))) {
		if folder = filepath.Clean(folder); filepath.IsAbs(folder) && !slices.Contains(l.path, folder) {
			l.path = append(l.path, folder)
		}
	}
	return l
}

func safeEnvironment(get func(string) string, more ...string) map[string]string {
	variables := map[string]string{}
	for _, name := range slices.Concat(safeVariables, more) {
		if value := get(name); value != "" {
			variables[name] = value
		}
	}
	return variables
}

func listed(variables map[string]string) (env []string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, name+"="+variables[name])
	}
	return env
}

func environment(p *policy.Policy, l login, base *plan) []string {
	variables := maps.Clone(unattended)
	variables["LANG"] = cmp.Or(map[string]string{"darwin": "en_US.UTF-8"}[runtime.GOOS], "C.UTF-8")
	maps.Copy(variables, safeEnvironment(l.get, p.PassEnv...))
	variables["PATH"] = strings.Join(l.path, string(filepath.ListSeparator))
	if base.Mechanism == Off || base.Mechanism == None {
		for _, name := range []string{"TMPDIR", "TEMP", "TMP"} {
			variables[name] = os.TempDir()
		}
		return listed(variables)
	}

	variables["TMPDIR"], variables["XDG_CACHE_HOME"] = base.Temp.Inside, base.Cache.Inside
	variables["GIT_CONFIG_GLOBAL"] = filepath.Join(base.Temp.Inside, gitConfigName)
	for name, folder := range map[string]string{
		"GOCACHE": "go-build", "npm_config_cache": "npm", "YARN_CACHE_FOLDER": "yarn", "PIP_CACHE_DIR": "pip", "UV_CACHE_DIR": "uv",
		"CCACHE_DIR": "ccache", "GRADLE_USER_HOME": "gradle", "XDG_STATE_HOME": "state", "DENO_DIR": "deno", "DOTNET_CLI_HOME": "dotnet",
	} {
		variables[name] = filepath.Join(base.Cache.Inside, folder)
	}
	if !p.Network {
		variables["npm_config_update_notifier"] = "false"
		return listed(variables)
	}
	// The person's module cache cannot be written, so Go fills a private one, from theirs where it can.
	downloads := filepath.Join(goModuleCache(l), "cache", "download")
	variables["GOPROXY"] = "file://" + downloads + "|" + cmp.Or(
		variables["GOPROXY"],
		goSetting("GOPROXY", l.path...),
		"direct",
	)
	variables["GOMODCACHE"] = filepath.Join(base.Cache.Inside, "go-mod")
	return listed(variables)
}

func goSettingsFile() string {
	settings, _ := os.UserConfigDir()
	return filepath.Join(settings, "go", "env")
}

// goSetting reads what `go env -w` has saved, or else the default in Go's installation.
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

func goModuleCache(l login) string {
	home, _ := os.UserHomeDir()
	workspace := filepath.SplitList(cmp.Or(l.get("GOPATH"), goSetting("GOPATH"), filepath.Join(home, "go")))[0]
	return cmp.Or(l.get("GOMODCACHE"), goSetting("GOMODCACHE"), filepath.Join(workspace, "pkg", "mod"))
}

// FindProgram gives the first of these, each a full path or a name on PATH, that the model cannot have put there.
func FindProgram(p *policy.Policy, candidates ...string) (string, error) {
	for _, candidate := range candidates {
		paths := []string{candidate}
		if !filepath.IsAbs(candidate) {
			paths = nil
			for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
				paths = append(paths, filepath.Join(folder, candidate))
			}
		}
		for _, path := range paths {
			if path, err := exec.LookPath(path); err == nil && filepath.IsAbs(path) && isTrusted(p, path) {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("%s is not installed, or only where the tools can write", filepath.Base(candidates[0]))
}

// isTrusted reports whether the model can have put neither a program nor a link on the way to it.
func isTrusted(p *policy.Policy, program string) bool {
	return !p.CouldBeWritten(policy.RealPath(program)) && !steerable(p, program)
}

// FindHelper gives one of Drawbridge's own programs, from beside this one or else from PATH.
func FindHelper(p *policy.Policy, name string) (string, error) {
	path, err := policy.FindOwn(name, func(path string) bool { return isTrusted(p, path) })
	if err != nil {
		return "", err
	}
	return policy.RealPath(path), nil
}

// OwnCommand makes the command for a program that Drawbridge runs on its own account, outside
// the fence. The program is found as by FindProgram, and gets only the safe variables and these.
func OwnCommand(ctx context.Context, p *policy.Policy, argv []string, variables ...string) (*exec.Cmd, error) {
	program, err := FindProgram(p, argv[0])
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, argv[1:]...)
	cmd.Dir, cmd.Env = filepath.Dir(program), listed(safeEnvironment(os.Getenv, append(variables, "PATH")...))
	return cmd, nil
}

// overridden has each name once, since programs differ on which of two they take.
func overridden(env, by []string) []string {
	return append(slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name := variable[:strings.IndexByte(variable, '=')+1]
		return slices.ContainsFunc(by, func(other string) bool { return strings.HasPrefix(other, name) })
	}), by...)
}

// Getenv gives a variable's value in an environment.
func Getenv(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}
