package doctor

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A server is one entry of a config, and what was found by checking and starting it.
type server struct {
	name   string
	client clients.Client
	// system is the client's, as runtime.GOOS spells it.
	system string
	// written is the entry as it stands in the file, and entry is what the client makes of it.
	written, entry clients.Entry
	launcher       clients.Launcher
	// save changes the entry in its config. It is nil for an entry that doctor must not repair.
	save func(clients.Entry) error
	// startable says that the entry has a program, and that nothing speaks against starting it.
	startable bool
	items     []Item

	// tools are those that the server listed.
	tools []gjson.Result
	// reach is a bridge's policy as the bridge reports it, or nil.
	reach *policy.Reach
	// sandbox is the mechanism that the shell bridge reports, or "".
	sandbox string
	// unfencedPlugins are those of a gateway that are remote, or have the sandbox off.
	unfencedPlugins []string
}

// add records a finding about the server.
func (s *server) add(item Item) {
	item.Subject = s.name
	if s.save == nil {
		item.Repairable = false
	}
	s.items = append(s.items, item)
}

// bridge returns the name of the bridge that the entry starts, or "" for someone else's server.
func (s *server) bridge() string { return catalog.BridgeOf(s.entry.Program()) }

// editEntry returns a repair that applies edit to a copy of the written entry, and saves the copy.
func (s *server) editEntry(edit func(*clients.Entry)) func() error {
	return func() error {
		entry := s.written
		entry.Args = slices.Clone(s.written.Args)
		entry.Env = map[string]string{}
		maps.Copy(entry.Env, s.written.Env)
		edit(&entry)
		return s.save(entry)
	}
}

// eatenEscape matches a Windows path in which JSON has read a backslash and a letter as a control character.
var eatenEscape = lazy.Regexp(`^[A-Za-z]:[^\s]*[\t\n\r\f\x08]`)

// checkEntry returns the server of one entry, with all that can be found without starting it.
func (f *file) checkEntry(name string) *server {
	s := &server{name: name, client: f.place.Client, system: f.machine.System, launcher: f.launcher}
	s.save = func(entry clients.Entry) error { return f.config.SetEntry(name, entry) }
	if !s.readFrom(f.config) {
		return s
	}
	raw := f.config.Raw(name)
	hasCommand := s.written.Command != ""
	hasURL := s.written.URL() != ""
	holdsEntries := len(raw.Get("@values.#.command").Array()) > 0
	inner, distro := s.written.InsideWSL()
	switch {
	case raw.Get("disabled").Bool() && !isClaude(s.client), slices.Contains(f.disabled, name),
		s.client == clients.Codex && raw.Get("enabled").Type == gjson.False:
		s.add(note("disabled", "it is turned off"))
	case !hasCommand && hasURL:
		s.add(s.remoteFinding())
	case !hasCommand && holdsEntries:
		s.add(fault("no-command", "it holds other entries, one level too deep", "take them out of it, and remove it"))
	case slices.ContainsFunc(s.written.Argv(), eatenEscape().MatchString):
		s.add(fault("backslash",
			`a path in it has single backslashes, and JSON reads \n, \t and the like as other characters`,
			"double each backslash"))
	case !hasCommand:
		s.add(fault("no-command",
			"it has no command", `give it "command", spelt in lower case, directly inside the entry`))
	case f.place.Distro != "" && distro != f.place.Distro:
		s.add(note("not-started", "it runs on Windows or in another distribution; run doctor there to check it"))
	case f.place.Distro != "": // The entry reaches into this distribution, so its inner part can be checked.
		s.entry = inner
		s.save = nil
		s.checkBeforeStart()
	default:
		if s.expandVariables() {
			s.checkBeforeStart()
		}
	}
	return s
}

// isClaude reports whether a client is Claude Desktop or Claude Code, which ignore an entry's cwd and disabled.
func isClaude(client clients.Client) bool { return client == clients.Desktop || client == clients.Code }

// readFrom sets the written entry. If the client would refuse the types of its values, readFrom adds a fault and
// returns false.
func (s *server) readFrom(config *clients.Config) bool {
	entry, err := config.Entry(s.name)
	if err == nil && config.Raw(s.name).IsObject() {
		s.written = entry
		return true
	}
	quoted, needsOnlyQuotes := config.QuotedEntry(s.name)
	s.written = quoted
	if needsOnlyQuotes && s.client == clients.VSCode { // VS Code takes numbers in env.
		return true
	}
	item := fault("wrong-type",
		"it needs a string for command, a list of strings for args, and strings in env",
		`write it as {"command": "program", "args": ["first", "second"], "env": {"NAME": "value"}}`)
	if needsOnlyQuotes {
		item.Fix = "put quotes around each number, true and false"
		item = item.repairedBy(func() error { return s.save(quoted) })
	}
	s.add(item)
	return false
}

// remoteFinding returns what there is to say of an entry that has a URL in place of a command.
func (s *server) remoteFinding() Item {
	switch {
	case s.client == clients.Desktop:
		return fault("remote-entry", "Desktop's config takes no url, so it skips this entry",
			"add it under Settings, Connectors, or run `drawbridge plugins import`")
	case s.client == clients.Code && s.written.Type == "":
		return fault("remote-entry", "it has a url and no type, so Claude Code skips it", `add "type": "http"`)
	}
	return note("not-started", "it is remote, and was not contacted")
}

// checkBeforeStart checks the entry's command, arguments and environment, and decides whether it can be started.
func (s *server) checkBeforeStart() {
	s.checkFields()
	s.startable = s.checkCommand()
	s.checkArguments()
	s.checkEnv()
}

// mistakenFields has, by spelling.Key, the names that people give to an entry's args and env.
var mistakenFields = map[string]string{
	"args": "args", "arg": "args", "arguments": "args", "argv": "args", "params": "args", "parameters": "args",
	"env": "env", "envs": "env", "environment": "env", "envvars": "env", "environmentvariables": "env",
}

// checkFields names each field that the client ignores, and that was meant as another.
func (s *server) checkFields() {
	for name := range gjson.ParseBytes(s.written.Other).ForEach {
		if meant := mistakenFields[spelling.Key(name.Str)]; meant != "" &&
			(s.client != clients.Codex || name.Str != "env_vars") {
			s.add(fault("unknown-field", fmt.Sprintf("%s ignores its %q", s.client.Title, name.Str),
				fmt.Sprintf("rename that to %q", meant)))
		}
	}
}
