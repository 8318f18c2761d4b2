package clients

import (
	"os"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// Masker returns a function that hides the values in these entries' env, whatever their names, the keys in their
// arguments, and all else that looks like a secret.
func Masker(entries []Entry) func(string) string {
	launches := make([]redact.Launch, len(entries))
	for i, entry := range entries {
		launches[i] = redact.Launch{Argv: entry.Argv(), Env: entry.Env}
	}
	return redact.Known(launches)
}

// Entries returns the entries of every client's existing config files, for Masker. It includes what can be salvaged
// from a file that does not parse, since that holds secrets too.
func (m Machine) Entries() (all []Entry) {
	for _, client := range All {
		for _, place := range m.Existing(client) {
			config, err := LoadConfig(place.Tolerantly())
			if err != nil {
				all = append(all, salvage(place.Path))
				continue
			}
			for _, name := range config.Names() {
				entry, _ := config.QuotedEntry(name)
				all = append(all, entry)
			}
		}
	}
	return all
}

// pairOrString matches a JSON string, and its value if it is the key of another string.
var pairOrString = lazy.Regexp(`"([^"\n]*)"(?:\s*:\s*"((?:[^"\\\n]|\\.)*)")?`)

// salvage returns the strings of a file that does not parse as one entry: each string with a key as a variable, and
// each other one as an argument.
func salvage(path string) Entry {
	data, _ := os.ReadFile(path)
	content, _, _ := textfile.Decode(data)
	all := Entry{Env: map[string]string{}}
	for i, found := range pairOrString().FindAllStringSubmatch(content, -1) {
		key, value := found[1], found[2]
		if value == "" {
			all.Args = append(all.Args, key)
		} else if key != "command" {
			unique := strconv.Itoa(i) + "_" + key // Several entries may have the same key.
			all.Env[unique] = gjson.Parse(`"` + value + `"`).Str
		}
	}
	return all
}
