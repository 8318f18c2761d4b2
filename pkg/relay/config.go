package relay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// longestDiff is what a person can be expected to read.
const longestDiff = 4000

var entryName = lazy.Regexp(`^[\w][\w .@-]{0,63}$`)

// A ConfigChange is to one of Desktop's servers. What it leaves out stays as it is.
type ConfigChange struct {
	Name, Command string
	Args          []string
	Env           map[string]string
	Remove        bool
}

// UpdateConfig changes Desktop's config once the person has approved the very diff.
func (s *Service) UpdateConfig(ctx context.Context, change ConfigChange) (string, error) {
	if !entryName().MatchString(change.Name) {
		return "", errors.New("a server's name has up to 64 letters, digits, spaces and _ . @ -")
	} else if change.Remove && (change.Command != "" || len(change.Args)+len(change.Env) > 0) {
		return "", errors.New("remove goes with no command, args or env")
	}
	places := clients.ThisMachine().ToWrite(clients.Desktop)
	if places == nil {
		return "", errors.New("there is no Claude Desktop on this side, and so no config to change")
	}
	var configs []*clients.Config
	var diffs string
	for _, place := range places {
		config, err := clients.LoadConfig(place)
		if err != nil {
			return "", fmt.Errorf("%w; `drawbridge doctor` says how to fix it", err)
		}
		diff, err := change.apply(config)
		if err != nil {
			return "", err
		} else if diff != "" {
			configs, diffs = append(configs, config), diffs+diff
		}
	}
	if configs == nil {
		return "The config is like that already.", nil
	} else if len(diffs) > longestDiff*len(configs) {
		return "", errors.New("the change is too long for the person to check; they can edit the config themselves")
	}
	err := s.approvals.Require(
		ctx,
		approval.Request{
			Kind:     "config change",
			Question: "Change Claude Desktop's config? A server runs with all your rights, outside Drawbridge's fence.",
			Subject:  diffs,
		},
	)
	if err != nil {
		return "", fmt.Errorf("%w\n\n%s", err, diffs)
	}
	for _, config := range configs {
		_, backup, err := config.Save()
		if err != nil {
			return "", err
		} else if backup != "" {
			diffs += "\nBackup: " + backup
		}
	}
	return fmt.Sprintf(
		"%s\nIt takes effect after a full quit of Desktop: %s. If Desktop has rewritten its config by then, make the change again.",
		diffs,
		clients.ThisMachine().DesktopHost().HowToQuitDesktop(),
	), nil
}

// apply gives a diff in which the model's values stand as they are, since a mask could hide what they do, and the person's are masked.
func (c ConfigChange) apply(config *clients.Config) (diff string, err error) {
	old, err := config.Entry(c.Name)
	existed := config.Raw(c.Name).Exists()
	switch {
	case err != nil:
		return "", err
	case c.Remove && !existed:
		return "", fmt.Errorf("there is no server %q; there are: %s", c.Name, strings.Join(config.Names(), ", "))
	case !existed && c.Command == "":
		return "", errors.New("a new server needs a command")
	case catalog.BridgeOf(old.Program()) != "" && !c.Remove:
		return "", policy.Refuse(
			"that entry is one of Drawbridge's own, and no tool changes the policy; the person can use `drawbridge install`",
		)
	}
	before, after := masked(old), c.merged(masked(old))
	if c.Remove {
		config.RemoveEntry(c.Name)
	} else if err := config.SetEntry(c.Name, c.merged(old)); err != nil {
		return "", err
	}
	if !c.Remove && shown(c.Name, old, existed) == shown(c.Name, c.merged(old), true) {
		return "", nil
	}
	// All of the entry is shown, since a new command gets the old variables.
	diff = "--- " + config.Path + "\n"
	for line := range strings.Lines(shown(c.Name, before, existed)) {
		diff += "-" + line
	}
	for line := range strings.Lines(shown(c.Name, after, !c.Remove)) {
		diff += "+" + line
	}
	return diff, nil
}

func (c ConfigChange) merged(entry clients.Entry) clients.Entry {
	if c.Command != "" {
		entry.Command = c.Command
	}
	if c.Args != nil {
		entry.Args = c.Args
	}
	env := map[string]string{}
	maps.Copy(env, entry.Env)
	maps.Copy(env, c.Env)
	entry.Env = env
	return entry
}

func masked(entry clients.Entry) clients.Entry {
	mask := clients.Masker([]clients.Entry{entry})
	safe := clients.Entry{Command: mask(entry.Command), Env: map[string]string{}}
	for _, arg := range redact.Args(append([]string{entry.Command}, entry.Args...))[1:] {
		safe.Args = append(safe.Args, mask(arg))
	}
	for name := range entry.Env {
		safe.Env[name] = redact.Mask
	}
	return safe
}

func shown(name string, entry clients.Entry, exists bool) string {
	if !exists {
		return ""
	}
	encoded, _ := json.Marshal(entry, json.Deterministic(true), jsontext.WithIndent("  ")) // of plain values
	return fmt.Sprintf("%q: %s\n", name, encoded)
}
