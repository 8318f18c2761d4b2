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

func readJSON(path string) gjson.Result {
	data, _ := os.ReadFile(path)
	content, _, _ := textfile.Decode(data)
	return gjson.Parse(content)
}

// extensions lists Desktop's, and gives those that can be started from here.
func extensions(here clients.Machine) (listed []Item, servers []*server) {
	m, s := here.DesktopHost(), Section{}
	for _, config := range m.DesktopConfigs() {
		data := filepath.Dir(config)
		var blocked []string
		for _, entry := range readJSON(filepath.Join(data, "extensions-blocklist.json")).Get("#.entries|@flatten").Array() {
			blocked = append(blocked, cmp.Or(entry.Get("id").Str, entry.Str))
		}
		if blocked != nil {
			s.add(Note, "blocklist", "blocklist", "it names %s", reply.Count(len(blocked), "extension"))
		}
		installed, _ := os.ReadDir(filepath.Join(data, "Claude Extensions"))
		for _, entry := range installed {
			id, folder := entry.Name(), filepath.Join(data, "Claude Extensions", entry.Name())
			manifest, settings := readJSON(
				filepath.Join(folder, "manifest.json"),
			), readJSON(
				filepath.Join(data, "Claude Extensions Settings", id+".json"),
			)
			name := strings.TrimSpace(cmp.Or(manifest.Get("name").Str, id) + " " + manifest.Get("version").Str)
			start, lacking, isWhole := extensionEntry(m, folder, manifest, settings)
			switch {
			case !entry.IsDir():
			case !manifest.Get("server").Exists():
				s.about(name, fault("extension", "its manifest.json is missing or damaged", "install it again"))
			case settings.Get("orgBlockedReason").Str != "",
				slices.ContainsFunc(blocked, func(pattern string) bool { is, _ := path.Match(pattern, id); return is }):
				s.about(
					name,
					fault(
						"blocked-extension",
						"it is on Desktop's blocklist",
						"update or remove it, or ask your organisation's admin",
					),
				)
			case !settings.Get("isEnabled").Bool():
				s.add(Note, "disabled", name, "it is turned off, under Settings, Extensions")
			case lacking != "":
				s.about(
					name,
					fault(
						"extension",
						"its setting "+lacking+" is required and empty, so Desktop does not start it",
						"fill it in under Settings, Extensions",
					),
				)
			case !isWhole || m.Distro != "" || manifest.Get("server.type").Str != "binary":
				s.add(
					Note,
					"not-started",
					name,
					"it is on, and was not started, since it needs Desktop's own runtime or secrets",
				)
			default:
				started := &server{
					name:     name,
					client:   clients.Desktop,
					system:   m.System,
					entry:    start,
					launcher: here.Launcher(clients.Desktop),
				}
				started.checkStart()
				servers = append(servers, started)
			}
		}
	}
	return s.Items, servers
}

// extensionEntry fills in a manifest's variables. It names a required setting that is empty, and reports whether it had every value.
func extensionEntry(
	m clients.Machine,
	folder string,
	manifest, settings gjson.Result,
) (entry clients.Entry, lacking string, isWhole bool) {
	values := map[string]gjson.Result{}
	for name, value := range map[string]string{"__dirname": folder, "HOME": m.Home, "/": string(filepath.Separator), "pathSeparator": string(filepath.Separator)} {
		values["${"+name+"}"] = gjson.Result{Type: gjson.String, Str: value}
	}
	for key, option := range manifest.Get("user_config").Map() {
		value := settings.Get("userConfig").Map()[key]
		if option.Get("required").Bool() && (value.String() == "" || len(value.Array()) == 0) {
			lacking = cmp.Or(option.Get("title").Str, key)
		}
		if !value.Exists() {
			value = option.Get("default")
		}
		values["${user_config."+key+"}"] = value
	}
	isWhole = true
	fill := func(word string) string {
		word = reference().ReplaceAllStringFunc(word, func(name string) string {
			isWhole = isWhole && values[name].Exists()
			return values[name].String()
		})
		isWhole = isWhole && !strings.Contains(word, "__encrypted__")
		return word
	}
	field := func(name string) gjson.Result {
		if own := manifest.Get(
			"server.mcp_config.platform_overrides." + strings.Replace(m.System, "windows", "win32", 1) + "." + name,
		); own.Exists() {
			return own
		}
		return manifest.Get("server.mcp_config." + name)
	}
	entry = clients.Entry{Command: filepath.Clean(fill(field("command").Str)), Env: map[string]string{}}
	for _, arg := range field("args").Array() {
		if list := values[arg.Str]; list.IsArray() {
			for _, item := range list.Array() {
				entry.Args = append(entry.Args, item.Str)
			}
		} else {
			entry.Args = append(entry.Args, fill(arg.Str))
		}
	}
	for name, value := range field("env").Map() {
		entry.Env[name] = fill(value.Str)
	}
	return entry, lacking, isWhole
}
