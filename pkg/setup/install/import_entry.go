package install

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A declaration is a plugin's file, as docs/plugins.md describes it.
type declaration struct {
	Command []string          `yaml:"command,omitempty,flow"`
	Env     map[string]string `yaml:"env,omitempty"`
	Cwd     string            `yaml:"cwd,omitempty"`
	URL     string            `yaml:"url,omitempty"`
	Headers map[string]string `yaml:"headers,omitempty"`
	// Fence is nil for a remote server.
	Fence *fence `yaml:",inline,omitempty"`
}

// A fence states all that a plugin may use, so that it gets nothing of the bridges' folders and hosts.
type fence struct {
	Writable []string `yaml:"allowedPaths"`
	Readable []string `yaml:"readOnlyPaths"`
	ReadOnly bool     `yaml:"readOnly"`
	Network  string   `yaml:"network"`
	Hosts    []string `yaml:"allowedHosts"`
	PassEnv  []string `yaml:"passEnv"`
}

// declarationOf returns a config's entry as a plugin with no folder and no host, or why it cannot be one.
func declarationOf(config *clients.Config, name string) (d declaration, err error) {
	written, isValid := config.QuotedEntry(name)
	expander := clients.Expander{Client: config.Client, Written: written}
	entry := expander.Entry()
	if d.URL = expander.Expand(cmp.Or(entry.URL(), addressBehindProxy(entry))); d.URL != "" {
		d.Headers = map[string]string{}
		for _, field := range []string{"headers", "http_headers"} {
			for header, value := range entry.Field(field).Map() {
				d.Headers[header] = expander.Expand(value.String())
			}
		}
	} else {
		d = declaration{Command: entry.Argv(), Env: entry.Env, Cwd: expander.Expand(entry.Field("cwd").Str)}
		d.Fence = &fence{Network: policy.NetworkAsk}
		d.Command[0] = cmp.Or(clients.FindOn(entry.Env["PATH"], entry.Command), entry.Command)
	}
	lost := slices.IndexFunc(uncarriedFields, func(field string) bool { return entry.Field(field).Exists() })
	switch {
	case !isValid || d.URL == "" && entry.Command == "":
		err = errors.New("the entry is wrong; `drawbridge doctor` says how")
	case expander.Unset != "":
		err = fmt.Errorf("it needs the value of ${%s}, which is not set here", expander.Unset)
	case lost >= 0:
		err = fmt.Errorf("its %s would be lost; write its plugin by hand", uncarriedFields[lost])
	case config.Distro != "":
		err = errors.New("it runs on Windows, where there is no fence")
	case slices.Contains([]string{"docker", "podman", "ssh", "wsl"}, entry.Program()):
		err = fmt.Errorf("%s reaches past any fence", entry.Program())
	case entry.Env["MEMORY_FILE_PATH"] == "" && len(clients.ThisMachine().OfficialMemory(entry)) > 0:
		err = errors.New(
			"it keeps its data among its own code; `drawbridge install` takes that over into memory-bridge",
		)
	}
	return d, err
}

// uncarriedFields are those with which some client gives a server more, or limits it.
var uncarriedFields = []string{
	"envFile", "env_vars", "env_http_headers", "bearer_token_env_var", "headersHelper", "oauth",
	"includeTools", "excludeTools", "enabled_tools", "disabled_tools", "disabledTools",
}

// addressBehindProxy returns the URL of an entry that only starts mcp-remote for it, or "".
func addressBehindProxy(entry clients.Entry) string {
	if n := len(entry.Args); n >= 2 && strings.HasPrefix(entry.Args[n-2]+"@", "mcp-remote@") {
		return entry.Args[n-1]
	}
	return ""
}

var (
	// pathInWord matches a word that is or ends in a full path, as in --db=/data/a.db. Its group is the path.
	pathInWord = lazy.Regexp(`^(?:[\w-]+=|(?:file|sqlite):/{0,2}?)??((?:/|~/|[A-Za-z]:[\\/]).+)$`)
	scriptName = lazy.Regexp(`(?i)\.(?:[cm]?js|ts|py|rb|php|sh|jar)$`)
)

// projectMarks are the files at the top of a server's own code.
var projectMarks = []string{"package.json", "pyproject.toml", "requirements.txt", "Gemfile", "composer.json"}

// askForFolders asks about each folder that a declaration names. It suggests reading for the server's own code, and
// changing for its data.
func (im *importer) askForFolders(d *declaration) {
	words := slices.Concat([]string{d.Cwd}, d.Command[1:])
	for name, value := range d.Env {
		if name != "PATH" {
			words = append(words, value)
		}
	}
	slices.Sort(words[len(d.Command):])
	var asked []string
	for i, word := range words {
		found := pathInWord().FindStringSubmatch(word)
		if found == nil {
			continue
		}
		path, _ := policy.FullPath(found[1]) // It is a full path.
		folder, isCode := folderFor(path)
		isCode = isCode || i > 0 && slices.Contains([]string{"--directory", "--project", "--from"}, words[i-1]) ||
			i == 0 && slices.ContainsFunc(d.Command, scriptName().MatchString)
		if folder != "" && !slices.Contains(asked, folder) {
			asked = append(asked, folder)
			im.askForFolder(d, folder, isCode)
		}
	}
}

// folderFor returns the folder that a server needs in order to use a path, or "" if there is none. For a script that is
// its project.
func folderFor(path string) (folder string, isCode bool) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return path, false
	}
	folder = filepath.Dir(path)
	if !ondisk.Exists(folder) || folder == filepath.Dir(folder) || strings.Contains(path, "node_modules") {
		return "", false
	}
	if !scriptName().MatchString(path) {
		return folder, false
	}
	home, _ := os.UserHomeDir()
	for top := folder; top != home && top != filepath.Dir(top); top = filepath.Dir(top) {
		if slices.ContainsFunc(
			projectMarks,
			func(name string) bool { return ondisk.Exists(filepath.Join(top, name)) },
		) {
			return top, true
		}
	}
	return folder, true
}

// askForFolder asks what a plugin may do in a folder. The whole home folder is never suggested.
func (im *importer) askForFolder(d *declaration, folder string, isCode bool) {
	suggested := "change"
	if home, _ := os.UserHomeDir(); policy.Within(folder, home) {
		suggested = "no"
	} else if isCode {
		suggested = "read"
	}
	im.ask("  May it use "+reply.Printable(folder)+"? read, change or no", suggested, func(answer string) error {
		switch strings.ToLower(answer) {
		case "change", "c":
			d.Fence.Writable = append(d.Fence.Writable, policy.RealPath(folder))
			for _, protected := range im.Policy.ReadOnlyPaths { // What the person has kept from tools stays so.
				if policy.Within(folder, protected) {
					d.Fence.Readable = append(d.Fence.Readable, protected)
				}
			}
		case "read", "r":
			d.Fence.Readable = append(d.Fence.Readable, policy.RealPath(folder))
		case "no", "n":
		default:
			return errors.New("answer read, change or no")
		}
		return nil
	})
}

// askForAnotherFolder lets the person name a folder for a server that has failed, and reports whether they did.
func (im *importer) askForAnotherFolder(d *declaration) bool {
	var folder string
	im.ask("  Name another folder that it needs, or nothing to leave it:", "", func(answer string) (err error) {
		if folder = ""; answer != "" {
			folder, err = existingFolder(answer)
		}
		return err
	})
	if folder != "" {
		im.askForFolder(d, folder, true)
	}
	return folder != ""
}

// askForHost asks whether a server may reach a host that it is trying to reach.
func (im *importer) askForHost(d *declaration, entry string) bool {
	isAllowed := im.confirm("  May it reach "+entry+"?", true)
	if isAllowed {
		d.Fence.Hosts = append(d.Fence.Hosts, entry)
	}
	return isAllowed
}
