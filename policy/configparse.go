package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
)

// readConfig returns the content of the config file, or nil if there is none.
func readConfig(path string) (data []byte, err error) {
	file, err := openConfig(path)
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(file)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the config file cannot be read: %w", err)
	}
	return data, nil
}

// openConfig opens the file so that an editor can replace it meanwhile. On Windows, os.Open would make that save fail.
func openConfig(path string) (*os.File, error) {
	path = RealPath(path)
	return os.OpenInRoot(filepath.Dir(path), filepath.Base(path))
}

// parseYAML returns the keys in a file of settings. It refuses a second document, whose denials would go unheeded.
func parseYAML(data []byte) (keys map[string]any, err error) {
	documents := yaml.NewDecoder(bytes.NewReader(data))
	for err = documents.Decode(&keys); err == nil; {
		var more any
		if err = documents.Decode(&more); more != nil {
			return nil, errors.New("it goes on after a line of ---; remove that line")
		}
	}
	if errors.Is(err, io.EOF) {
		return keys, nil
	}
	return nil, err
}

// configLayers returns the file's shared settings, then its overrides for one bridge.
func configLayers(data []byte, path, bridge string) ([]layer, error) {
	layers, err := parseConfig(data, path, bridge)
	if err != nil {
		return nil, fmt.Errorf("the config file %s is wrong: %w", path, err)
	}
	return layers, nil
}

// parseConfig does the work of configLayers. It checks the keys in every bridge's section, and not only in this
// bridge's.
func parseConfig(data []byte, path, bridge string) ([]layer, error) {
	document, err := parseYAML(data)
	if err != nil {
		return nil, err
	}
	shared, err := knownKeys(document, "version", "bridges", "plugins")
	if err != nil {
		return nil, err
	}
	if version, stated := shared["version"]; stated && Unquoted(version) != Unquoted(configVersion) {
		return nil, fmt.Errorf("it has version %v and this Drawbridge reads version %d; upgrade Drawbridge", version,
			configVersion)
	}
	sections, isMap := shared["bridges"].(map[string]any)
	if !isMap && shared["bridges"] != nil {
		return nil, errors.New("bridges must hold one section for each bridge")
	}
	layers := []layer{{source: "in " + path, values: shared}}
	for _, heading := range slices.Sorted(maps.Keys(sections)) {
		name := strings.TrimSuffix(spelling.Key(heading), "bridge")
		if !slices.Contains(catalog.Names(), name) {
			return nil, fmt.Errorf("there is no bridge %q; the nearest is %q", heading,
				spelling.Nearest(name, catalog.Names()))
		}
		section, isMap := sections[heading].(map[string]any)
		if !isMap && sections[heading] != nil {
			return nil, fmt.Errorf("bridges.%s must hold settings", heading)
		}
		overrides, err := knownKeys(section)
		if err != nil {
			return nil, fmt.Errorf("bridges.%s: %w", heading, err)
		}
		if name == bridge {
			layers = append(layers, layer{source: "under bridges." + heading + " in " + path, values: overrides})
		}
	}
	return layers, nil
}

// knownKeys respells the keys of a section as the table has them. An unknown key
// is an error, since a misspelt deniedPaths would otherwise deny nothing.
func knownKeys(section map[string]any, known ...string) (map[string]any, error) {
	for _, s := range settingTable {
		known = append(known, s.key)
	}
	values := map[string]any{}
	for _, typed := range slices.Sorted(maps.Keys(section)) {
		key := spelling.Nearest(typed, known)
		if spelling.Key(key) != spelling.Key(typed) {
			return nil, fmt.Errorf("there is no setting %q; the nearest is %q", typed, key)
		}
		if _, repeated := values[key]; repeated {
			return nil, fmt.Errorf("%s is set twice", key)
		}
		if section[typed] != nil {
			values[key] = section[typed]
		}
	}
	return values, nil
}
