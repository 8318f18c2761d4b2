package clients

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

var (
	// remoteName matches a host, a container or a distribution. A name that started with a dash would be an option.
	remoteName = lazy.Regexp(`^\w[\w.@:-]*$`)
	// bridgeInArg finds a bridge's program in an argument, which may be a path or a quoted command line.
	bridgeInArg = lazy.Regexp(`(?:^|[/'])([a-z]+` + catalog.Suffix + `)(?:'|$)`)
)

// A Via is a way to start a program on another machine, in a container or in WSL.
type Via struct {
	// Kind is ssh, docker, podman or wsl. Name is the host, container or distribution.
	Kind, Name string
	// program is the path of the local program that connects.
	program string
	// sshArgs are the port and the destination, as ssh takes them.
	sshArgs []string
}

// ParseVia parses the value of --via, and finds the local program that it needs on PATH.
func ParseVia(typed string) (Via, error) {
	kind, name, _ := strings.Cut(strings.TrimSpace(typed), ":")
	v := Via{Kind: strings.ToLower(kind), Name: strings.Trim(name, "/")}
	destination := v.Name
	path := os.Getenv("PATH")
	switch v.Kind {
	case "ssh":
		address, err := parseSSHAddress(v.Name)
		if err != nil {
			return Via{}, err
		}
		v.Name = address.Hostname()
		v.program = FindOn(path, "ssh")
		destination = strings.TrimPrefix(address.User.Username()+"@"+v.Name, "@")
		if address.Port() != "" {
			v.sshArgs = []string{"-p", address.Port()}
		}
		v.sshArgs = append(v.sshArgs, "--", destination)
	case "docker", "podman":
		v.program = cmp.Or(FindOn(path, v.Kind), FindOn(path, "podman"))
	case "wsl":
		v.program = FindOn(path, "wsl.exe")
	default:
		return Via{}, errors.New("--via takes ssh://user@host, docker:CONTAINER or wsl:DISTRO")
	}
	isName := remoteName().MatchString(v.Name) || strings.HasPrefix(v.Name, "::") // An IPv6 address may start so.
	if !isName || !remoteName().MatchString(destination) {
		return Via{}, fmt.Errorf("%q is not a name for %s", destination, v.Kind)
	}
	if v.program == "" {
		return Via{}, fmt.Errorf("%s is not on PATH", v.Kind)
	}
	return v, nil
}

// parseSSHAddress parses [user@]host[:port], and refuses a password or a path.
func parseSSHAddress(typed string) (*url.URL, error) {
	address, err := url.Parse("ssh://" + typed)
	if err != nil || address.Path+address.RawQuery+address.Fragment != "" {
		return nil, errors.New("give ssh://user@host or ssh://user@host:port, and the folders as arguments")
	}
	if _, hasPassword := address.User.Password(); hasPassword {
		return nil, errors.New("a client cannot type a password; use a key")
	}
	return address, nil
}

// Entry returns an entry that starts a command in the remote place. Each argument arrives there as it is.
func (v Via) Entry(argv ...string) Entry {
	switch v.Kind {
	case "ssh":
		options := []string{"-T", "-o", "BatchMode=yes", "-o", "ServerAliveInterval=30"}
		entry := Entry{Command: v.program, Args: slices.Concat(options, v.sshArgs, []string{shellLine(argv)})}
		// Windows' ssh ends in silence without it, and Desktop drops it.
		if data := os.Getenv("PROGRAMDATA"); data != "" {
			entry.Env = map[string]string{"PROGRAMDATA": data}
		}
		return entry
	case "wsl":
		return Entry{Command: argv[0], Args: argv[1:]}.ThroughWSL(v.Name)
	}
	return Entry{Command: v.program, Args: append([]string{"exec", "-i", v.Name}, argv...)}
}

// shellLine quotes a command as the one line that ssh gives to the person's remote shell. Backslashes go outside the
// quotes, since fish reads them inside.
func shellLine(argv []string) string {
	escape := strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`)
	line := "exec"
	for _, word := range argv {
		line += " '" + escape.Replace(word) + "'"
	}
	return line
}

// RemoteBridge returns the name of the bridge's program that an entry starts through ssh, in a container or in WSL,
// and the arguments before it, which say where. For any other entry, both are "".
func (e Entry) RemoteBridge() (program, location string) {
	if !slices.Contains([]string{"ssh", "docker", "podman", "wsl"}, programName(e.Command)) {
		return "", ""
	}
	for i, arg := range e.Args {
		if found := bridgeInArg().FindStringSubmatch(arg); found != nil && catalog.BridgeOf(found[1]) != "" {
			return found[1], strings.Join(e.Args[:i], " ")
		}
	}
	return "", ""
}
