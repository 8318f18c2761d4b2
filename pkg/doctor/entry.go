package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/text"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A server is one entry, and what became of starting it.
type server struct {
	name   string
	client clients.Client
	system string
	// written is the entry as it stands in the file, and entry what the client makes of it.
	written, entry clients.Entry
	launcher       clients.Launcher
	// save changes the entry. It is nil if that is not ours to do.
	save      func(clients.Entry) error
	startable bool
	items     []Item

	tools []gjson.Result
	reach *policy.Reach
	fence gjson.Result
}

func (s *server) found(item Item) {
	item.Subject = s.name
	if s.save == nil {
		item.Repairable = false
	}
	s.items = append(s.items, item)
}

// changing gives a repair that edits a copy of the entry.
func (s *server) changing(edit func(*clients.Entry)) func() error {
	return func() error {
		entry := s.written
		entry.Args, entry.Env = slices.Clone(entry.Args), map[string]string{}
		maps.Copy(entry.Env, s.written.Env)
		edit(&entry)
		return s.save(entry)
	}
}

func (f *file) checkEntry(name string) *server {
	s := &server{name: name, client: f.place.Client, system: f.machine.System, launcher: f.launcher}
	s.save = func(entry clients.Entry) error { return f.config.SetEntry(name, entry) }
	raw := f.config.Raw(name)
	var err error
	if s.written, err = f.config.Entry(name); err != nil || !raw.IsObject() {
		s.checkTypes(raw)
		return s
	}
	address := cmp.Or(raw.Get("url").Str, raw.Get("serverUrl").Str)
	switch inner, distro := s.written.InsideWSL(); {
	case raw.Get("disabled").Bool() && s.client != clients.Desktop && s.client != clients.Code:
		s.found(Item{Level: Note, Code: "disabled", Text: "it is turned off"})
	case s.written.Command == "" && address != "" && s.client == clients.Desktop:
		s.found(fault("remote-entry", "Desktop's config takes no url, so it skips this entry", `add it under Settings, Connectors, or use "command": "npx", "args": ["-y", "mcp-remote", "<url>"]`))
	case s.written.Command == "" && address != "":
		s.found(Item{Level: Note, Code: "not-started", Text: "it is remote, and was not contacted"})
	case s.written.Command == "":
		s.found(fault("no-command", "it has no command", `give it "command", spelt in lower case, directly inside the entry`))
	case f.place.Distro != "" && distro != f.place.Distro:
		s.found(Item{Level: Note, Code: "not-started", Text: "it runs on Windows or in another distribution; run doctor there to check it"})
	case f.place.Distro != "":
		s.entry, s.save = inner, nil
		s.checkStart()
	case s.expand():
		s.checkStart()
	}
	return s
}

func (s *server) checkTypes(raw gjson.Result) {
	item := fault("wrong-type", "it needs a string for command, a list of strings for args, and strings in env", "put quotes around each number, true and false")
	fields, _ := raw.Value().(map[string]any)
	quote := func(value gjson.Result) any {
		if value.Type == gjson.Number || value.IsBool() {
			return value.Raw
		}
		return value.Value()
	}
	env, args := map[string]any{}, []any{}
	s.written.Env = map[string]string{} // they are secrets all the same
	for name, value := range raw.Get("env").Map() {
		env[name], s.written.Env[name] = quote(value), value.String()
	}
	for _, value := range raw.Get("args").Array() {
		args = append(args, quote(value))
	}
	if raw.Get("env").IsObject() {
		fields["env"] = env
	}
	if raw.Get("args").IsArray() {
		fields["args"] = args
	}
	var quoted clients.Entry
	if encoded, _ := json.Marshal(fields); fields != nil && json.Unmarshal(encoded, &quoted) == nil {
		item = item.repairedBy(func() error { return s.save(quoted) })
	} else {
		item.Fix = `write it as {"command": "program", "args": ["first", "second"], "env": {"NAME": "value"}}`
	}
	s.found(item)
}

var reference = text.LazyPattern(`\$\{(?:env:)?([^}]*?)(?::-([^}]*))?\}`)

// expand fills in variables as the client does, and reports whether it could. Desktop fills in none.
func (s *server) expand() bool {
	s.entry = s.written
	if s.client == clients.Desktop {
		return true
	}
	var unknown string
	home, _ := os.UserHomeDir()
	fill := func(word string) string {
		return reference().ReplaceAllStringFunc(word, func(whole string) string {
			parts := reference().FindStringSubmatch(whole)
			value, isSet := os.LookupEnv(parts[1])
			if parts[1] == "userHome" {
				return home
			} else if !isSet && !strings.Contains(whole, ":-") {
				unknown = parts[1]
			}
			return cmp.Or(value, parts[2])
		})
	}
	s.entry.Command, s.entry.Args, s.entry.Env = fill(s.written.Command), nil, map[string]string{}
	for _, arg := range s.written.Args {
		s.entry.Args = append(s.entry.Args, fill(arg))
	}
	for name, value := range s.written.Env {
		s.entry.Env[name] = fill(value)
	}
	if cwd := fill(s.written.Field("cwd").Str); cwd != "" && s.client == clients.VSCode {
		s.launcher.Dir = cwd
	}
	switch {
	case unknown != "" && s.client == clients.Code:
		s.found(warning("unset-variable", "it uses ${"+unknown+"}, which is not set here, so it was not started", "export "+unknown+" where you start Claude Code"))
	case unknown != "" || s.written.Field("envFile").Exists():
		s.found(Item{Level: Note, Code: "not-started", Text: "it needs values that only the client has, so it was not started"})
	default:
		return true
	}
	return false
}

var placeholder = text.LazyPattern(`(?i)^(?:<.*>|your[_ -].*|.*[_ -]here|changeme|x{4,}|\.\.\.)$`)

// checkStart looks for all that can be told without starting it.
func (s *server) checkStart() {
	s.startable = s.checkCommand()
	s.checkArguments()
	for _, name := range slices.Sorted(maps.Keys(s.entry.Env)) {
		switch value := s.entry.Env[name]; {
		case placeholder().MatchString(value):
			s.found(warning("placeholder", name+" still has the value of an example", "put your own in"))
		case s.client == clients.Desktop && unexpanded().MatchString(value):
			s.found(warning("unexpanded", name+" refers to a variable, which Desktop does not fill in", "write the value out"))
		}
	}
}

var (
	unexpanded   = text.LazyPattern(`^\$[A-Z_]+(?:$|[/:])|[:;]\$[A-Z_]+|\$\{[A-Za-z_]+\}|%[A-Z_]{3,}%`)
	homeSpelling = text.LazyPattern(`^(?:~|\$HOME|\$\{HOME\}|%USERPROFILE%)([/\\].*)?$`)
	relative     = text.LazyPattern(`^\.\.?(?:$|[/\\])|^[\w][\w./\\-]*\.(?:py|[cm]?js|ts|jar|sh|rb|php)$`)
)

func (s *server) checkArguments() {
	if slices.Contains([]string{"docker", "podman", "ssh", "wsl"}, s.entry.Program()) || slices.Contains(s.entry.Args, "--directory") {
		return // their paths are not taken from the client's folder
	}
	cwd, explained := s.written.Field("cwd").Str, false
	ignoresCwd := cwd != "" && (s.client == clients.Desktop || s.client == clients.Code)
	takesTilde := policy.BridgeOf(s.entry.Program()) != "" || s.entry.OfficialFolders() != nil
	for i, arg := range s.entry.Args {
		set := func(path string) func() error { return s.changing(func(e *clients.Entry) { e.Args[i] = path }) }
		switch full := inHome(arg); {
		case full != "" && exists(full) && (arg[0] != '~' || !takesTilde):
			s.found(warning("unexpanded", fmt.Sprintf("the argument %s reaches it as it is written, since no shell expands it", arg), "write it as "+full).repairedBy(set(full)))
		case !relative().MatchString(arg):
		case ignoresCwd && filepath.IsAbs(cwd) && exists(filepath.Join(cwd, arg)):
			full, explained = filepath.Join(cwd, arg), true
			s.found(fault("cwd", fmt.Sprintf("the argument %s relies on cwd, which %s ignores", arg, s.client.Title), "write it as "+full).repairedBy(set(full)))
		case s.client == clients.Desktop:
			s.found(fault("relative-path", fmt.Sprintf("the argument %s is a relative path, and Desktop starts servers in no folder of yours", arg), "write the full path"))
		}
	}
	if ignoresCwd && !explained {
		s.found(Item{Level: Note, Code: "cwd", Text: s.client.Title + " ignores its cwd"})
	}
}

// inHome gives the path that a word means if it starts with a name for the home folder.
func inHome(word string) string {
	home, _ := os.UserHomeDir()
	if found := homeSpelling().FindStringSubmatch(word); found != nil {
		return filepath.Join(home, found[1])
	}
	return ""
}
