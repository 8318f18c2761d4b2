package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
)

const importVersion = 1

// An importRecord keeps the entry that a plugin has replaced. docs/formats.md gives the format.
type importRecord struct {
	Version int    `json:"v"`
	Client  string `json:"client"`
	Config  string `json:"config"`
	Name    string `json:"name"`
	// Entry is as it stood in the config.
	Entry jsontext.Value `json:"entry"`
}

func importFile(home, plugin string) string { return filepath.Join(home, "imported", plugin+".json") }

// recordOf returns the stored form of a config's entry.
func recordOf(config *clients.Config, name string) []byte {
	entry, _ := config.QuotedEntry(name)
	written, _ := json.Marshal(entry, json.Deterministic(true)) // It was decoded from JSON.
	data, _ := json.Marshal(importRecord{
		Version: importVersion, Client: config.Client.Name, Config: config.Path, Name: name, Entry: written,
	})
	return data
}

// readImports returns the records that this release can read, by the names of their plugins.
func readImports(home string) map[string]importRecord {
	records := map[string]importRecord{}
	files, _ := os.ReadDir(filepath.Dir(importFile(home, ""))) // There is none before the first import.
	for _, file := range files {
		var record importRecord
		plugin := strings.TrimSuffix(file.Name(), ".json")
		data, _ := os.ReadFile(importFile(home, plugin))
		if json.Unmarshal(data, &record) == nil && record.Version == importVersion {
			records[plugin] = record
		}
	}
	return records
}

// Restore gives the named plugins, or all that were imported, their entries back, and removes their files from folder.
func Restore(ctx context.Context, out io.Writer, home, folder string, names []string) error {
	records := readImports(home)
	if len(records) == 0 {
		return errors.New("no server has been imported")
	}
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(records))
	}
	var configs []*clients.Config
	for _, plugin := range names {
		record, isImported := records[plugin]
		if !isImported {
			known := strings.Join(slices.Sorted(maps.Keys(records)), ", ")
			return fmt.Errorf("%q was not imported; these were: %s", plugin, known)
		}
		var err error
		if configs, err = record.putBack(configs); err != nil {
			return err
		}
	}
	files, _ := os.ReadDir(folder)
	isLast := !slices.ContainsFunc(files, func(file fs.DirEntry) bool {
		return !slices.Contains(names, strings.TrimSuffix(file.Name(), ".yaml"))
	})
	for _, config := range configs {
		entry, _ := config.Entry(gatewayName)
		if args, _ := entry.GatewayArgs(); isLast && slices.Equal(args, []string{"--bridges", "plugins"}) {
			config.RemoveEntry(gatewayName)
		}
		if err := saveConfig(out, config); err != nil {
			return err
		}
	}
	for _, plugin := range names {
		if err := errors.Join(
			os.RemoveAll(filepath.Join(folder, plugin+".yaml")),
			os.Remove(importFile(home, plugin)),
		); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "  restored: %s\n", strings.Join(names, ", "))
	AdviseRestart(ctx, out, includesDesktop(configs))
	return nil
}

// putBack sets the entry in its config, which it adds to those that are open unless it is among them.
func (r importRecord) putBack(open []*clients.Config) ([]*clients.Config, error) {
	i := slices.IndexFunc(open, func(config *clients.Config) bool { return config.Path == r.Config })
	if i < 0 {
		client, nameErr := clients.Named(r.Client)
		config, err := clients.LoadConfig(clients.PlaceAt(client, r.Config))
		if err := errors.Join(nameErr, err); err != nil {
			return nil, err
		}
		i, open = len(open), append(open, config)
	}
	var entry clients.Entry
	if err := json.Unmarshal(r.Entry, &entry); err != nil {
		return nil, err
	}
	if present, _ := open[i].Entry(r.Name); open[i].Raw(r.Name).Exists() {
		if slices.Equal(present.Argv(), entry.Argv()) && present.URL() == entry.URL() {
			return open, nil
		}
		return nil, fmt.Errorf("%s was left as it is: it has another entry %q now", r.Config, r.Name)
	}
	return open, open[i].SetEntry(r.Name, entry)
}
