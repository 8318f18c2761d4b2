package policy

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
)

// GrantVariable hands a Grant to a process. It is base64, since Claude Code expands ${NAME} in a server's environment.
const GrantVariable = "DRAWBRIDGE_GRANT"

// A Grant is what one side of the relay allows a job. Its paths are spelled by Portable.
type Grant struct {
	// Start is the folder from which relative paths are taken.
	Start        string   `json:"start,omitempty"`
	AllowedPaths []string `json:"allowedPaths,omitempty"`
	// WritablePaths are those of AllowedPaths that may be written even without Write, and ReadablePaths are further
	// folders that may not be written even with it. A release that knows neither therefore allows less.
	WritablePaths []string `json:"writablePaths,omitempty"`
	ReadablePaths []string `json:"readablePaths,omitempty"`
	ReadOnlyPaths []string `json:"readOnlyPaths,omitempty"`
	DeniedPaths   []string `json:"deniedPaths,omitempty"`
	// Hidden and Protected are that side's built-in places, which the other's rules do not know.
	Hidden          []string   `json:"hidden,omitempty"`
	Protected       []string   `json:"protected,omitempty"`
	Lift            []string   `json:"lift,omitempty"`
	Write           bool       `json:"write,omitzero"`
	Network         bool       `json:"network,omitzero"`
	AsksForHosts    bool       `json:"asksForHosts,omitzero"`
	AllowedHosts    Hosts      `json:"allowedHosts,omitempty"`
	Sandbox         string     `json:"sandbox,omitempty"`
	PassEnv         []string   `json:"passEnv,omitempty"`
	AllowedCommands [][]string `json:"allowedCommands,omitempty"`
	BlockedCommands [][]string `json:"blockedCommands,omitempty"`
	TimeoutMillis   int64      `json:"timeout,omitzero"`
	MaxFileSize     int64      `json:"maxFileSize,omitzero"`
	MaxMemory       int64      `json:"maxMemory,omitzero"`
	// JobBridges are the only bridges that a job gets, if any is named.
	JobBridges []string `json:"jobBridges,omitempty"`
	// Sections narrow it for the bridges that have one in that side's config file.
	Sections map[string]Grant `json:"sections,omitempty"`
}

// Grant returns all that this policy allows, in the form that is sent to the other side of the relay.
func (p *Policy) Grant() Grant {
	denied, protected := p.Places()
	g := Grant{
		Start:           Portable(p.start),
		Hidden:          p.portableInRoots(denied),
		Protected:       p.portableInRoots(protected),
		Lift:            p.Lift,
		Write:           !p.ReadOnly,
		Network:         p.Network,
		AsksForHosts:    p.AsksForHosts,
		AllowedHosts:    p.Hosts(),
		Sandbox:         p.Sandbox,
		PassEnv:         p.PassEnv,
		AllowedCommands: p.AllowedCommands,
		BlockedCommands: p.BlockedCommands,
		TimeoutMillis:   p.Timeout.Milliseconds(),
		MaxFileSize:     p.MaxFileSize,
		MaxMemory:       p.MaxMemory,
		JobBridges:      p.JobBridges,
	}
	for _, root := range p.roots {
		path := Portable(root.Path)
		switch {
		case root.ReadOnly:
			g.ReadOnlyPaths = append(g.ReadOnlyPaths, path)
		case g.Write && !p.writes(root):
			g.ReadablePaths = append(g.ReadablePaths, path)
		case !g.Write && p.writes(root):
			g.AllowedPaths = append(g.AllowedPaths, path)
			g.WritablePaths = append(g.WritablePaths, path)
		default:
			g.AllowedPaths = append(g.AllowedPaths, path)
		}
	}
	for _, glob := range p.DeniedPaths {
		g.DeniedPaths = union(g.DeniedPaths, portableGlobs(glob))
	}
	return g
}

// portableInRoots returns the portable spellings of those places that lie in an allowed folder, sorted.
func (p *Policy) portableInRoots(places []string) []string {
	var kept []string
	for _, place := range places {
		if slices.ContainsFunc(p.roots, func(root Root) bool { return Within(root.Path, place) }) {
			kept = append(kept, Portable(place))
		}
	}
	return union(kept, nil)
}

// GrantWithSections returns Grant, with a further grant for each bridge that has a section in the config file. A job's
// sender uses it, because the worker cannot read the sender's config file.
func (p *Policy) GrantWithSections() (Grant, error) {
	g := p.Grant()
	g.Sections = map[string]Grant{}
	data, err := readConfig(p.ConfigFile())
	if len(data) == 0 {
		return g, err
	}
	for _, bridge := range catalog.Names() {
		layers, err := configLayers(data, p.ConfigFile(), bridge)
		if err != nil {
			return g, err
		}
		sections := layers[1:]
		if len(sections) == 0 {
			continue
		}
		own := p.Settings
		own.SetAllowedHosts(own.Hosts(), "")
		err = own.apply(sections)
		g.Sections[bridge] = New(own).Grant()
		if err != nil {
			return g, err
		}
	}
	return g, nil
}

// apply overrides the settings with the values in a bridge's sections of the config file.
func (s *Settings) apply(sections []layer) (err error) {
	for _, section := range sections {
		for _, t := range settingTable {
			if value, set := section.values[t.key]; set {
				err = errors.Join(err, t.parse(s, value))
			}
		}
	}
	s.noteOverrides(sections)
	return err
}

// portableGlobs returns the spellings of a denied glob for the other side of the relay. It expands ~ and follows the
// links before the first wildcard, which that side would read differently.
func portableGlobs(glob string) []string {
	glob = filepath.ToSlash(glob)
	fixed := glob
	if wildcard := strings.IndexAny(glob, "*?[{"); wildcard >= 0 {
		fixed = glob[:strings.LastIndexByte(glob[:wildcard], '/')+1]
	}
	folder, err := FullPath(fixed)
	if err != nil {
		return []string{glob}
	}
	var globs []string
	for _, spelled := range []string{folder, RealPath(folder)} {
		whole := strings.TrimSuffix(Portable(spelled), "/") + "/" + glob[len(fixed):]
		globs = append(globs, strings.TrimSuffix(whole, "/"))
	}
	return globs
}

// Variable returns the value for GrantVariable.
func (g Grant) Variable() string {
	data, _ := json.Marshal(g) // it holds only strings and numbers
	return base64.StdEncoding.EncodeToString(data)
}

// underGrant returns the settings with the grant in the environment, if there is one, in place of the shared settings.
// A bridge's own sections can narrow the grant further.
func (s Settings) underGrant(sections []layer) (Settings, error) {
	encoded := os.Getenv(GrantVariable)
	if encoded == "" {
		return s, nil
	}
	var g Grant
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err := errors.Join(err, json.Unmarshal(data, &g)); err != nil {
		return s, fmt.Errorf("%s is wrong: %w", GrantVariable, err)
	}
	// The grant's folders held no link when it was made. One that has come since must not move the fence.
	granted := g.folders(native)
	s.AllowedPaths = granted.AllowedPaths
	s.Writes = granted.Writes
	s.ReadOnlyPaths = granted.ReadOnlyPaths
	s.Lift = g.Lift
	s.ReadOnly = !g.Write
	s.Network, s.AsksForHosts = g.Network, g.AsksForHosts
	s.SetAllowedHosts(g.AllowedHosts, "")
	s.Sandbox = g.Sandbox
	s.PassEnv = g.PassEnv
	s.JobBridges = g.JobBridges

	// These restrictions are cleared, since narrowed adds the grant's to whatever the sections set.
	s.DeniedPaths = nil
	s.AllowedCommands = nil
	s.Timeout, s.MaxFileSize, s.MaxMemory = 0, 0, 0

	err = s.apply(sections)
	return s.narrowed(g, granted), err
}

// folders returns settings that hold only the grant's folders, as spell gives them, and what may be written in them.
func (g Grant) folders(spell func(portable []string) []string) Settings {
	s := Settings{
		AllowedPaths: spell(slices.Concat(g.AllowedPaths, g.ReadablePaths)), ReadOnlyPaths: spell(g.ReadOnlyPaths),
		ReadOnly: !g.Write, Writes: map[string]bool{}, pinned: true,
	}
	for _, folder := range spell(g.WritablePaths) {
		s.Writes[folder] = true
	}
	for _, folder := range spell(g.ReadablePaths) {
		s.Writes[folder] = false
	}
	return s
}

// native returns portable paths in this system's form. It leaves out those that this system cannot reach.
func native(portable []string) (paths []string) {
	for _, spelled := range portable {
		if path, err := FullPath(spelled); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}
