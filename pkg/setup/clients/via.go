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
	// A name that starts with a dash would be an option.
	farName       = lazy.Regexp(`^\w[\w.@:-]*$`)
	bridgeInWords = lazy.Regexp(`(?:^|[/'])([a-z]+-bridge)(?:'|$)`)
)

// A Via is a way to start a program on another machine, in a container or in WSL.
type Via struct {
	// Kind is ssh, docker, podman or wsl. Name is the host, container or distribution.
	Kind, Name string
	program    string
	login      []string
}

// ParseVia also finds the program that it takes.
func ParseVia(typed string) (v Via, err error) {
	kind, name, _ := strings.Cut(strings.TrimSpace(typed), ":")
	v = Via{Kind: strings.ToLower(kind), Name: strings.Trim(name, "/")}
	target, path := v.Name, os.Getenv("PATH")
	switch v.Kind {
	case "ssh":
		u, err := url.Parse("ssh://" + v.Name)
		if err != nil || u.Path+u.RawQuery+u.Fragment != "" {
			return v, errors.New("give ssh://user@host or ssh://user@host:port, and the folders as arguments")
		} else if _, has := u.User.Password(); has {
			return v, errors.New("a client cannot type a password; use a key")
		}
		v.Name, v.program, target = u.Hostname(), FindOn(
			path,
			"ssh",
		), strings.TrimPrefix(
			u.User.Username()+"@"+u.Hostname(),
			"@",
		)
		if v.login = []string{"--", target}; u.Port() != "" {
			v.login = append([]string{"-p", u.Port()}, v.login...)
		}
	case "docker", "podman":
		v.program = cmp.Or(FindOn(path, v.Kind), FindOn(path, "podman"))
	case "wsl":
		v.program = FindOn(path, "wsl.exe")
	default:
		return v, errors.New("--via takes ssh://user@host, docker:CONTAINER or wsl:DISTRO")
	}
	if !farName().MatchString(target) || !farName().MatchString(v.Name) && !strings.HasPrefix(v.Name, "::") {
		return v, fmt.Errorf("%q is not a name for %s", target, v.Kind)
	} else if v.program == "" {
		return v, fmt.Errorf("%s is not on PATH", v.Kind)
	}
	return v, nil
}

// Entry starts a command there. Each word arrives as it is.
func (v Via) Entry(argv ...string) Entry {
	switch v.Kind {
	case "ssh": // which gives its words to the person's shell there as one line
		line := "exec"
		for _, word := range argv {
			line += " '" + strings.NewReplacer(
				`'`,
				`'\''`,
				`\`,
				`'\\'`,
			).Replace(
				word,
			) + "'" // fish reads a backslash inside quotes
		}
		return Entry{
			Command: v.program,
			Args: slices.Concat(
				[]string{"-T", "-o", "BatchMode=yes", "-o", "ServerAliveInterval=30"},
				v.login,
				[]string{line},
			),
		}
	case "wsl":
		return Entry{Command: argv[0], Args: argv[1:]}.ThroughWSL(v.Name)
	}
	return Entry{Command: v.program, Args: append([]string{"exec", "-i", v.Name}, argv...)}
}

// FarBridge gives the bridge that an entry starts through ssh or in a container, and the words that say where.
func (e Entry) FarBridge() (binary, place string) {
	for i, word := range e.Args {
		found := bridgeInWords().FindStringSubmatch(word)
		if found != nil && catalog.BridgeOf(found[1]) != "" &&
			slices.Contains([]string{"ssh", "docker", "podman", "wsl"}, programName(e.Command)) {
			return found[1], strings.Join(e.Args[:i], " ")
		}
	}
	return "", ""
}
