package doctor

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// An extension is a server that is installed in Claude Desktop from a bundle.
type extension struct {
	// id is the name of its folder.
	id, folder string
	// manifest is the bundle's own, and settings are what the person chose in Desktop.
	manifest, settings gjson.Result
	// host is the machine on which Desktop runs.
	host clients.Machine
}

// examineExtensions checks Desktop's extensions. It returns the servers of those that can be started from here, and
// the findings about the others.
func examineExtensions(here clients.Machine) ([]Item, []*server) {
	host := here.DesktopHost()
	var section Section
	var servers []*server
	for _, config := range host.DesktopConfigs() {
		dataFolder := filepath.Dir(config)
		blocklist := readBlocklist(dataFolder)
		if blocklist != nil {
			section.add("blocklist", note("blocklist", "it names "+reply.Count(len(blocklist), "extension")))
		}
		for _, e := range installedExtensions(host, dataFolder) {
			entry, isComplete := e.entry()
			if item, found := e.obstacle(blocklist, isComplete); found {
				section.add(e.name(), item)
				continue
			}
			s := &server{
				name:     e.name(),
				client:   clients.Desktop,
				system:   host.System,
				entry:    entry,
				launcher: here.Launcher(clients.Desktop),
			}
			s.checkBeforeStart()
			servers = append(servers, s)
		}
	}
	return section.Items, servers
}

// readJSON returns a file's JSON. For a file that cannot be read, the result does not exist.
func readJSON(path string) gjson.Result {
	data, _ := os.ReadFile(path)
	content, _, _ := textfile.Decode(data)
	return gjson.Parse(content)
}

// readBlocklist returns the patterns of the ids that Desktop refuses.
func readBlocklist(dataFolder string) []string {
	lists := readJSON(filepath.Join(dataFolder, "extensions-blocklist.json"))
	var patterns []string
	for _, entry := range lists.Get("#.entries|@flatten").Array() {
		patterns = append(patterns, cmp.Or(entry.Get("id").Str, entry.Str))
	}
	return patterns
}

// installedExtensions reads the extensions in one of Desktop's data folders.
func installedExtensions(host clients.Machine, dataFolder string) []extension {
	parent := filepath.Join(dataFolder, "Claude Extensions")
	entries, _ := os.ReadDir(parent) // The folder is missing until one is installed.
	var extensions []extension
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		id := entry.Name()
		extensions = append(extensions, extension{
			id:       id,
			folder:   filepath.Join(parent, id),
			manifest: readJSON(filepath.Join(parent, id, "manifest.json")),
			settings: readJSON(filepath.Join(dataFolder, "Claude Extensions Settings", id+".json")),
			host:     host,
		})
	}
	return extensions
}

// name returns the extension's name and version.
func (e extension) name() string {
	return strings.TrimSpace(cmp.Or(e.manifest.Get("name").Str, e.id) + " " + e.manifest.Get("version").Str)
}

// obstacle returns what keeps Desktop or doctor from starting the extension, if anything does. isComplete says that
// doctor has every value for its entry.
func (e extension) obstacle(blocklist []string, isComplete bool) (Item, bool) {
	matchesID := func(pattern string) bool {
		matches, _ := path.Match(pattern, e.id) // A malformed pattern matches nothing.
		return matches
	}
	missing := e.missingSetting()
	switch {
	case !e.manifest.Get("server").Exists():
		return fault("extension", "its manifest.json is missing or damaged", "install it again"), true
	case e.settings.Get("orgBlockedReason").Str != "", slices.ContainsFunc(blocklist, matchesID):
		fix := "update or remove it, or ask your organisation's admin"
		return fault("blocked-extension", "it is on Desktop's blocklist", fix), true
	case !e.settings.Get("isEnabled").Bool():
		return note("disabled", "it is turned off, under Settings, Extensions"), true
	case missing != "":
		text := "its setting " + missing + " is required and empty, so Desktop does not start it"
		return fault("extension", text, "fill it in under Settings, Extensions"), true
	case !isComplete || e.host.Distro != "" || e.manifest.Get("server.type").Str != "binary":
		text := "it is on, and was not started, since it needs Desktop's own runtime or secrets"
		return note("not-started", text), true
	}
	return Item{}, false
}

// missingSetting returns the title of a setting that is required and empty, or "".
func (e extension) missingSetting() string {
	chosen := e.settings.Get("userConfig").Map()
	for key, option := range e.manifest.Get("user_config").ForEach {
		value := chosen[key.Str]
		if option.Get("required").Bool() && (value.String() == "" || len(value.Array()) == 0) {
			return cmp.Or(option.Get("title").Str, key.Str)
		}
	}
	return ""
}

// variables returns the value of each reference that the manifest may use, such as ${HOME} or ${user_config.folders}.
func (e extension) variables() map[string]gjson.Result {
	text := func(value string) gjson.Result { return gjson.Result{Type: gjson.String, Str: value} }
	values := map[string]gjson.Result{
		"${__dirname}":     text(e.folder),
		"${HOME}":          text(e.host.Home),
		"${/}":             text(string(filepath.Separator)),
		"${pathSeparator}": text(string(filepath.Separator)),
	}
	chosen := e.settings.Get("userConfig").Map()
	for key, option := range e.manifest.Get("user_config").Map() {
		value := chosen[key]
		if !value.Exists() {
			value = option.Get("default")
		}
		values["${user_config."+key+"}"] = value
	}
	return values
}

// launchField returns a field of the manifest's mcp_config, or its override for the host's system.
func (e extension) launchField(name string) gjson.Result {
	platform := strings.Replace(e.host.System, "windows", "win32", 1)
	config := e.manifest.Get("server.mcp_config")
	if override := config.Get("platform_overrides." + platform + "." + name); override.Exists() {
		return override
	}
	return config.Get(name)
}

// entry returns the entry from which Desktop starts the extension. isComplete is false if a variable has no value, or
// has one that Desktop keeps encrypted.
func (e extension) entry() (entry clients.Entry, isComplete bool) {
	values := e.variables()
	isComplete = true
	expand := func(text string) string {
		text = clients.VariableReference().ReplaceAllStringFunc(text, func(reference string) string {
			isComplete = isComplete && values[reference].Exists()
			return values[reference].String()
		})
		isComplete = isComplete && !strings.Contains(text, "__encrypted__")
		return text
	}
	entry.Command = filepath.Clean(expand(e.launchField("command").Str))
	for _, arg := range e.launchField("args").Array() {
		list := values[arg.Str]
		if !list.IsArray() {
			entry.Args = append(entry.Args, expand(arg.Str))
			continue
		}
		for _, item := range list.Array() { // A setting with several values becomes as many arguments.
			entry.Args = append(entry.Args, item.Str)
		}
	}
	entry.Env = map[string]string{}
	for name, value := range e.launchField("env").Map() {
		entry.Env[name] = expand(value.Str)
	}
	return entry, isComplete
}
