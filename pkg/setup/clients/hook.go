package clients

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// hookEvents are those at which a hook's words reach Claude Code's model.
var hookEvents = []string{"SessionStart", "UserPromptSubmit", "Stop"}

// Hooks is the place of Claude Code's.
func (m Machine) Hooks() Place {
	return Place{
		Client: Code,
		Path: filepath.Join(
			cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(m.Home, ".claude")),
			"settings.json",
		),
		Keys: []string{"hooks"},
	}
}

// SetHook replaces a program's hooks in a config of Hooks, or with no command removes them. It reports whether there were any.
func (c *Config) SetHook(program string, hook Entry) (had bool, err error) {
	for _, event := range hookEvents {
		listed := c.Raw(event)
		if listed.Exists() && !listed.IsArray() {
			return false, &Flaw{c.Path, errors.New("its hooks." + event + " is not a list")}
		}
		var groups []any
		hadHere := false
		for _, group := range listed.Array() {
			var others []jsontext.Value
			hooks := group.Get("hooks").Array()
			for _, h := range hooks {
				if programName(h.Get("command").Str) != program {
					others = append(others, jsontext.Value(h.Raw))
				}
			}
			if len(others) == len(hooks) {
				groups = append(groups, jsontext.Value(group.Raw))
			} else if hadHere = true; others != nil {
				groups = append(groups, withHooks(group, others))
			}
		}
		if had = had || hadHere; hook.Command != "" {
			groups = append(groups, map[string][]Entry{"hooks": {hook}})
		} else if !hadHere {
			continue
		}
		if groups == nil {
			c.RemoveEntry(event)
		} else if err := c.setValue(event, groups); err != nil {
			return had, err
		}
	}
	if had && len(c.Names()) == 0 {
		remove(c.root(), c.Keys[0])
	}
	return had, nil
}

func withHooks(group gjson.Result, hooks []jsontext.Value) map[string]any {
	members := map[string]any{}
	for name, value := range group.Map() {
		members[name] = jsontext.Value(value.Raw)
	}
	members["hooks"] = hooks
	return members
}
