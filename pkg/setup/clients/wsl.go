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

// Ask runs one of the person's programs for up to ten seconds, and returns the lines that it prints, trimmed and
// without blank ones. If the program fails, there are none.
func Ask(ctx context.Context, argv ...string) (lines []string) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), "WSL_UTF8=1")
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if err != nil {
		return nil
	}
	if slices.Contains(output, 0) { // `cmd /u` and an older wsl.exe write UTF-16 with no byte order mark.
		output = append([]byte("\xFF\xFE"), output...)
	}
	printed, _, _ := textfile.Decode(output)
	for line := range strings.Lines(printed) {
		if trimmed := strings.TrimSpace(line); trimmed != "" {
			lines = append(lines, trimmed)
		}
	}
	return lines
}

// windowsHost returns what findWindowsHost found the first time, since that starts several programs.
var windowsHost = sync.OnceValue(findWindowsHost)

// findWindowsHost returns the Windows around this WSL distribution, with its folders as they are spelt in here. It
// returns nil outside WSL, or if Windows does not answer.
func findWindowsHost() *Machine {
	distro := os.Getenv("WSL_DISTRO_NAME")
	if distro == "" {
		return nil
	}
	ctx := context.Background()
	// The full path is for a distribution that has Windows' PATH turned off.
	for _, shell := range []string{"cmd.exe", "/mnt/c/Windows/System32/cmd.exe"} {
		variables := map[string]string{}
		for _, line := range Ask(ctx, shell, "/d", "/u", "/c", "set") {
			name, value, _ := strings.Cut(line, "=")
			variables[strings.ToUpper(name)] = value
		}
		linuxPath := func(name string) string { return strings.Join(Ask(ctx, "wslpath", "-u", variables[name]), "") }
		if variables["APPDATA"] != "" && linuxPath("APPDATA") != "" {
			return &Machine{
				System:  "windows",
				Home:    linuxPath("USERPROFILE"),
				Roaming: linuxPath("APPDATA"),
				Local:   linuxPath("LOCALAPPDATA"),
				Distro:  distro,
			}
		}
	}
	return nil
}

// DesktopHost returns the machine on which Claude Desktop runs. That is this one, except inside WSL, where it is the
// Windows around it unless Desktop is installed in the distribution.
func (m Machine) DesktopHost() Machine {
	if m.System == "linux" && len(m.DesktopConfigs()) == 0 && windowsHost() != nil {
		return *windowsHost()
	}
	return m
}

// ThroughWSL returns the entry with which a client on Windows starts this entry in a WSL distribution.
func (e Entry) ThroughWSL(distro string) Entry {
	// Without --exec, a shell would parse the arguments again.
	e.Args = append([]string{"-d", distro, "--exec", e.Command}, e.Args...)
	e.Command = "wsl.exe"
	if names := slices.Sorted(maps.Keys(e.Env)); len(names) > 0 {
		e.Env = maps.Clone(e.Env)
		e.Env["WSLENV"] = strings.Join(names, ":") // Only the variables named here cross into WSL.
	}
	return e
}

// InsideWSL undoes ThroughWSL, and also returns the distribution. It returns any other entry as it is, with "".
func (e Entry) InsideWSL() (inner Entry, distro string) {
	if programName(e.Command) != "wsl" || len(e.Args) < 4 || e.Args[0] != "-d" || e.Args[2] != "--exec" {
		return e, ""
	}
	inner = Entry{Command: e.Args[3], Args: e.Args[4:], Env: map[string]string{}, Other: e.Other}
	for shared := range strings.SplitSeq(e.Env["WSLENV"], ":") {
		name, _, _ := strings.Cut(shared, "/") // Flags may follow a name.
		if value, set := e.Env[name]; set {
			inner.Env[name] = value
		}
	}
	return inner, e.Args[1]
}
