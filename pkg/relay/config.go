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

// maxDiff is the most bytes of a diff that a person can be expected to read for one config file.
const maxDiff = 4000

var entryName = lazy.Regexp(`^[\w][\w .@-]{0,63}$`)

// A ConfigChange adds, changes or removes one of Desktop's servers. What it leaves out stays as it is. Its JSON goes
// from one side to the other.
type ConfigChange struct {
	Name    string `json:"name"`
	Command string `json:"command,omitempty"`
	// Args is nil to keep the arguments, and empty to remove them.
	Args   []string          `json:"args,omitzero"`
	Env    map[string]string `json:"env,omitzero"`
	Remove bool              `json:"remove,omitzero"`
}

// checkConfigChange returns what is wrong with a change, whatever the config holds.
func (s *Service) checkConfigChange(c ConfigChange) error {
	if err := s.policy.Ceiling.CheckUnfenced("a tool to set up a server"); err != nil {
		return err
	}
	if !entryName().MatchString(c.Name) {
		return errors.New("give the server's name, which has up to 64 letters, digits, spaces and _ . @ -")
	}
	if c.Remove && (c.Command != "" || len(c.Args) > 0 || len(c.Env) > 0) {
		return errors.New("remove goes with no command, args or env")
	}
	return nil
}

// UpdateConfig changes Desktop's config once the person has approved the exact diff, and returns that diff.
func (s *Service) UpdateConfig(ctx context.Context, change ConfigChange) (string, error) {
	if err := s.checkConfigChange(change); err != nil {
		return "", err
	}
	configs, diffs, err := change.prepare()
	switch {
	case err != nil:
		return "", err
	case configs == nil:
		return "The config is like that already.", nil
	case len(diffs) > maxDiff*len(configs):
		return "", errors.New("the change is too long for the person to check; they can edit the config themselves")
	}
	request := approval.Request{
		Kind:     "config change",
		Question: "Change Claude Desktop's config? A server runs with all your rights, outside Drawbridge's fence.",
		Subject:  diffs,
	}
	if err := s.approvals.Require(ctx, request); err != nil {
		return "", fmt.Errorf("%w\n\n%s", err, diffs)
	}
	for _, config := range configs {
		_, backup, err := config.Save()
		if err != nil {
			return "", err
		}
		if backup != "" {
			diffs += "\nBackup: " + backup
		}
	}
	howToQuit := clients.ThisMachine().DesktopHost().HowToQuitDesktop()
	return fmt.Sprintf("%s\nIt takes effect after a full quit of Desktop: %s. "+
		"If Desktop has rewritten its config by then, make the change again.", diffs, howToQuit), nil
}

// prepare makes the change in memory in each of Desktop's configs. It returns those that then differ, unsaved, and
// their diffs.
func (c ConfigChange) prepare() (configs []*clients.Config, diffs string, err error) {
	places := clients.ThisMachine().ToWrite(clients.Desktop)
	if places == nil {
		return nil, "", errors.New("there is no Claude Desktop on this side, and so no config to change")
	}
	for _, place := range places {
		config, err := clients.LoadConfig(place)
		if err != nil {
			return nil, "", fmt.Errorf("%w; `drawbridge doctor` says how to fix it", err)
		}
		diff, err := c.apply(config)
		if err != nil {
			return nil, "", err
		}
		if diff != "" {
			configs = append(configs, config)
			diffs += diff
		}
	}
	return configs, diffs, nil
}

// apply makes the change in one config, and returns its diff, or "" if nothing differs. The diff masks the person's
// values, and shows the model's as they are, since a mask could hide what they do.
func (c ConfigChange) apply(config *clients.Config) (string, error) {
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
		return "", policy.Refuse("that entry is one of Drawbridge's own, and no tool changes the policy; " +
			"the person can use `drawbridge install`")
	}
	// All of the entry is shown, since a new command gets the old variables.
	diff := "--- " + config.Path + "\n"
	if existed {
		diff += prefixLines("-", formatEntry(c.Name, masked(old)))
	}
	if c.Remove {
		config.RemoveEntry(c.Name)
		return diff, nil
	}
	if err := config.SetEntry(c.Name, c.merged(old)); err != nil {
		return "", err
	}
	if existed && formatEntry(c.Name, old) == formatEntry(c.Name, c.merged(old)) {
		return "", nil
	}
	return diff + prefixLines("+", formatEntry(c.Name, c.merged(masked(old)))), nil
}

// merged returns a copy of an entry with the change's command, arguments and variables.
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

// masked returns a copy of an entry with all of its variables' values, and the secrets in its arguments, masked.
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

// formatEntry returns a server's entry as indented JSON.
func formatEntry(name string, entry clients.Entry) string {
	encoded, _ := json.Marshal(entry, json.Deterministic(true), jsontext.WithIndent("  ")) // It is plain data.
	return fmt.Sprintf("%q: %s\n", name, encoded)
}

// prefixLines returns a text with a prefix before each line.
func prefixLines(prefix, text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(prefix + line)
	}
	return out.String()
}
