package clients

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// hookEvents are the events at which what a hook prints reaches Claude Code's model.
var hookEvents = []string{"SessionStart", "UserPromptSubmit", "Stop"}

// Hooks returns the place of Claude Code's hooks. In a Config of that place, each entry is an event's list of groups.
func (m Machine) Hooks() Place {
	folder := cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(m.Home, ".claude"))
	return Place{Client: Code, Path: filepath.Join(folder, "settings.json"), Keys: []string{"hooks"}}
}

// SetHook replaces a program's hooks in a Config of Hooks, or removes them if hook has no command. It reports whether
// the program had any.
func (c *Config) SetHook(program string, hook Entry) (had bool, err error) {
	for _, event := range hookEvents {
		listed := c.Raw(event)
		if listed.Exists() && !listed.IsArray() {
			return false, &Flaw{Path: c.Path, Err: errors.New("its hooks." + event + " is not a list")}
		}
		groups, removed := groupsWithout(program, listed.Array())
		had = had || removed
		if hook.Command != "" {
			groups = append(groups, map[string][]Entry{"hooks": {hook}})
		} else if !removed {
			continue
		}
		if groups == nil {
			c.RemoveEntry(event)
		} else if err := c.setValue(event, groups); err != nil {
			return had, err
		}
	}
	if had && len(c.Names()) == 0 {
		removeMember(c.root(), c.Keys[0])
	}
	return had, nil
}

// groupsWithout returns an event's groups without a program's hooks, and reports whether it removed any. A group that
// held only that program's hooks is left out.
func groupsWithout(program string, groups []gjson.Result) (kept []any, removed bool) {
	for _, group := range groups {
		hooks := group.Get("hooks").Array()
		var others []jsontext.Value
		for _, hook := range hooks {
			if programName(hook.Get("command").Str) != program {
				others = append(others, jsontext.Value(hook.Raw))
			}
		}
		if len(others) == len(hooks) {
			kept = append(kept, jsontext.Value(group.Raw))
			continue
		}
		removed = true
		if others != nil {
			kept = append(kept, groupWithHooks(group, others))
		}
	}
	return kept, removed
}

// groupWithHooks returns a copy of a group that has these hooks in place of its own.
func groupWithHooks(group gjson.Result, hooks []jsontext.Value) map[string]any {
	members := map[string]any{}
	for name, value := range group.Map() {
		members[name] = jsontext.Value(value.Raw)
	}
	members["hooks"] = hooks
	return members
}
