package clients

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// Ask runs one of the person's programs for its answer, and gives the lines of that, or none.
func Ask(ctx context.Context, argv ...string) (lines []string) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env, cmd.WaitDelay = append(os.Environ(), "WSL_UTF8=1"), time.Second
	output, err := cmd.Output()
	if err != nil {
		return nil
	}
	if slices.Contains(output, 0) { // `cmd /u` and an older wsl.exe write UTF-16 with no mark
		output = append([]byte("\xFF\xFE"), output...)
	}
	printed, _, _ := textfile.Decode(output)
	for line := range strings.Lines(printed) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// windowsHost is the Windows around this WSL distribution, with its folders as they are spelt here, or nil.
var windowsHost = sync.OnceValue(func() *Machine {
	ctx, distro := context.Background(), os.Getenv("WSL_DISTRO_NAME")
	if distro == "" {
		return nil
	}
	for _, shell := range []string{"cmd.exe", "/mnt/c/Windows/System32/cmd.exe"} { // Windows' PATH can be turned off
		variables := map[string]string{}
		for _, line := range Ask(ctx, shell, "/d", "/u", "/c", "set") {
			name, value, _ := strings.Cut(line, "=")
			variables[strings.ToUpper(name)] = value
		}
		here := func(name string) string { return strings.Join(Ask(ctx, "wslpath", "-u", variables[name]), "") }
		if variables["APPDATA"] != "" && here("APPDATA") != "" {
			return &Machine{
				System:  "windows",
				Home:    here("USERPROFILE"),
				Roaming: here("APPDATA"),
				Local:   here("LOCALAPPDATA"),
				Distro:  distro,
			}
		}
	}
	return nil
})

// DesktopHost is this machine, or from inside WSL the Windows around it, unless Desktop is installed in here.
func (m Machine) DesktopHost() Machine {
	if m.System == "linux" && len(m.DesktopConfigs()) == 0 && windowsHost() != nil {
		return *windowsHost()
	}
	return m
}

// ThroughWSL gives the entry with which Windows starts this one in a distribution. Without --exec, a shell would parse the arguments again.
func (e Entry) ThroughWSL(distro string) Entry {
	e.Command, e.Args = "wsl.exe", append([]string{"-d", distro, "--exec", e.Command}, e.Args...)
	if names := slices.Sorted(maps.Keys(e.Env)); len(names) > 0 {
		e.Env = maps.Clone(e.Env)
		e.Env["WSLENV"] = strings.Join(names, ":") // no other variable crosses
	}
	return e
}

// InsideWSL undoes ThroughWSL. It gives any other entry as it is, with no distribution.
func (e Entry) InsideWSL() (inner Entry, distro string) {
	if programName(e.Command) != "wsl" || len(e.Args) < 4 || e.Args[0] != "-d" || e.Args[2] != "--exec" {
		return e, ""
	}
	inner = Entry{Command: e.Args[3], Args: e.Args[4:], Env: map[string]string{}, Other: e.Other}
	for shared := range strings.SplitSeq(e.Env["WSLENV"], ":") {
		name, _, _ := strings.Cut(shared, "/")
		if value, set := e.Env[name]; set {
			inner.Env[name] = value
		}
	}
	return inner, e.Args[1]
}
