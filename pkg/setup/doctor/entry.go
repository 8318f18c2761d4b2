package doctor

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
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
		quoted, isSound := f.config.QuotedEntry(name)
		if s.written = quoted; !isSound || s.client != clients.VSCode { // which takes numbers in env
			s.wrongTypes(isSound)
			return s
		}
	}
	address := cmp.Or(raw.Get("url").Str, raw.Get("serverUrl").Str)
	switch inner, distro := s.written.InsideWSL(); {
	case raw.Get("disabled").Bool() && s.client != clients.Desktop && s.client != clients.Code,
		slices.Contains(f.disabled, name):
		s.found(Item{Level: Note, Code: "disabled", Text: "it is turned off"})
	case s.written.Command == "" && address != "" && s.client == clients.Desktop:
		s.found(
			fault(
				"remote-entry",
				"Desktop's config takes no url, so it skips this entry",
				`add it under Settings, Connectors, or use "command": "npx", "args": ["-y", "mcp-remote", "<url>"]`,
			),
		)
	case s.written.Command == "" && address != "" && s.client == clients.Code && s.written.Type == "":
		s.found(fault("remote-entry", "it has a url and no type, so Claude Code skips it", `add "type": "http"`))
	case s.written.Command == "" && address != "":
		s.found(Item{Level: Note, Code: "not-started", Text: "it is remote, and was not contacted"})
	case s.written.Command == "" && len(raw.Get("@values.#.command").Array()) > 0:
		s.found(fault("no-command", "it holds other entries, one level too deep", "take them out of it, and remove it"))
	case slices.ContainsFunc(s.written.Argv(), eatenEscape().MatchString):
		s.found(
			fault(
				"backslash",
				`a path in it has single backslashes, and JSON reads \n, \t and the like as other characters`,
				"double each backslash",
			),
		)
	case s.written.Command == "":
		s.found(
			fault(
				"no-command",
				"it has no command",
				`give it "command", spelt in lower case, directly inside the entry`,
			),
		)
	case f.place.Distro != "" && distro != f.place.Distro:
		s.found(
			Item{
				Level: Note,
				Code:  "not-started",
				Text:  "it runs on Windows or in another distribution; run doctor there to check it",
			},
		)
	case f.place.Distro != "":
		s.entry, s.save = inner, nil
		s.checkStart()
	case s.expand():
		s.checkStart()
	}
	return s
}

var eatenEscape = lazy.Regexp(`^[A-Za-z]:[^\s]*[\t\n\r\f\x08]`)

func (s *server) wrongTypes(needsOnlyQuotes bool) {
	item := fault(
		"wrong-type",
		"it needs a string for command, a list of strings for args, and strings in env",
		`write it as {"command": "program", "args": ["first", "second"], "env": {"NAME": "value"}}`,
	)
	if needsOnlyQuotes {
		item.Fix = "put quotes around each number, true and false"
		item = item.repairedBy(s.changing(func(*clients.Entry) {}))
	}
	s.found(item)
}

var reference = lazy.Regexp(`\$\{(?:env:)?([^}]*?)(?::-([^}]*))?\}`)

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
			} else if _, isOwn := s.written.Env[parts[1]]; isOwn && !isSet && slices.Contains(s.written.Args, word) {
				return whole // for the server to fill in, as mcp-remote does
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
		s.found(
			warning(
				"unset-variable",
				"it uses ${"+unknown+"}, which is not set here, so it was not started",
				"export "+unknown+" where you start Claude Code",
			),
		)
	case unknown != "" || s.written.Field("envFile").Exists():
		s.found(
			Item{
				Level: Note,
				Code:  "not-started",
				Text:  "it needs values that only the client has, so it was not started",
			},
		)
	default:
		return true
	}
	return false
}

var placeholder = lazy.Regexp(`(?i)^(?:<.*>|your[_ -].*|.*[_ -]here|changeme|x{4,}|\.\.\.)$`)

// checkStart looks for all that can be told without starting it.
func (s *server) checkStart() {
	s.startable = s.checkCommand()
	s.checkArguments()
	for _, name := range slices.Sorted(maps.Keys(s.entry.Env)) {
		switch value := s.entry.Env[name]; {
		case placeholder().MatchString(value):
			s.found(warning("placeholder", name+" still has the value of an example", "put your own in"))
		case s.client == clients.Desktop && unexpanded().MatchString(value):
			s.found(
				warning(
					"unexpanded",
					name+" refers to a variable, which Desktop does not fill in",
					"write the value out",
				),
			)
		}
	}
}
