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

// Entries gives all that may hold secrets, in all the config files that exist.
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

var pairOrString = lazy.Regexp(`"([^"\n]*)"(?:\s*:\s*"((?:[^"\\\n]|\\.)*)")?`)

// salvage takes each named string in a file that does not parse for a variable, and each other one for an argument.
func salvage(path string) Entry {
	data, _ := os.ReadFile(path)
	content, _, _ := textfile.Decode(data)
	all := Entry{Env: map[string]string{}}
	for i, found := range pairOrString().FindAllStringSubmatch(content, -1) {
		if found[2] == "" {
			all.Args = append(all.Args, found[1])
		} else if found[1] != "command" {
			all.Env[strconv.Itoa(i)+"_"+found[1]] = gjson.Parse(`"` + found[2] + `"`).Str
		}
	}
	return all
}
