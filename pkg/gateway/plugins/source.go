package plugins

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// maxSourceSize is the size of the largest file that may declare a plugin.
const maxSourceSize = 256 << 10

// A source is a plugin's declaration as it was read. Two are equal if the declaration has not changed.
type source struct {
	name    string // of its file or section
	where   string // its place, for the person
	content string // YAML or JSON, or a script
	problem string // why it could not be read
}

// isScript reports whether the source is code, and not a declaration.
func (s source) isScript() bool { return hasExtension(s.where, ".js", ".mjs", ".cjs", ".ts") }

func hasExtension(name string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(name)))
}

// Folder returns the folder of the plugins' files in a state folder.
func Folder(home string) string { return filepath.Join(home, "plugins") }

// Declared returns the name of each plugin's file or section.
func Declared(settings policy.Settings) (names []string) {
	for _, s := range sources(settings) {
		names = append(names, s.name)
	}
	return names
}

// sources returns the declarations in the config file, and then those in the plugins folder.
func sources(settings policy.Settings) []source {
	return append(configSources(settings), folderSources(Folder(settings.Home))...)
}

// configSources returns the declarations under `plugins:` in the config file, which holds a mapping or a list.
func configSources(settings policy.Settings) (all []source) {
	file := settings.ConfigFile()
	section, err := settings.Plugins()
	if err != nil {
		return []source{{where: file, problem: err.Error()}}
	}
	add := func(name, where string, value any) {
		content, _ := yaml.Marshal(value) // It was decoded from YAML.
		all = append(all, source{name: name, where: where + " in " + file, content: string(content)})
	}
	switch section := section.(type) {
	case nil:
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(section)) {
			add(name, "plugins."+name, section[name])
		}
	case []any:
		for i, value := range section {
			add("", fmt.Sprint("plugin ", i+1), value)
		}
	default:
		return []source{{where: file, problem: "plugins must hold a section for each"}}
	}
	return all
}

// folderSources returns a declaration for each YAML, JSON, JavaScript or TypeScript file in a folder that is not
// hidden.
func folderSources(folder string) (all []source) {
	entries, _ := os.ReadDir(folder) // Most people have no such folder.
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		s := source{name: strings.TrimSuffix(entry.Name(), filepath.Ext(path)), where: path}
		if !s.isScript() && !hasExtension(path, ".yaml", ".yml", ".json") || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		content, err := readSource(path)
		s.content = content
		if err != nil {
			s.problem = err.Error()
		}
		all = append(all, s)
	}
	return all
}

// readSource returns the text of a plain file of up to maxSourceSize bytes.
func readSource(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxSourceSize {
		return "", fmt.Errorf("it is not a plain file of up to %d KB", maxSourceSize>>10)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	content, _, err := textfile.Decode(data)
	return content, err
}
