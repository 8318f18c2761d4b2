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
	"time"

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

// Grant gives all that this policy allows.
func (p *Policy) Grant() Grant {
	g := Grant{
		Start: Portable(
			p.start,
		),
		Lift:            p.Lift,
		Write:           !p.ReadOnly,
		Network:         p.Network,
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
		switch path := Portable(root.Path); {
		case root.ReadOnly:
			g.ReadOnlyPaths = append(g.ReadOnlyPaths, path)
		case g.Write && !p.writes(root):
			g.ReadablePaths = append(g.ReadablePaths, path)
		case !g.Write && p.writes(root):
			g.AllowedPaths, g.WritablePaths = append(g.AllowedPaths, path), append(g.WritablePaths, path)
		default:
			g.AllowedPaths = append(g.AllowedPaths, path)
		}
	}
	inRoots := func(places []string) (kept []string) {
		for _, place := range places {
			if slices.ContainsFunc(p.roots, func(root Root) bool { return Within(root.Path, place) }) {
				kept = append(kept, Portable(place))
			}
		}
		return union(kept, nil)
	}
	denied, protected := p.Places()
	g.Hidden, g.Protected = inRoots(denied), inRoots(protected)
	for _, glob := range p.DeniedPaths {
		g.DeniedPaths = append(g.DeniedPaths, portableGlobs(glob)...)
	}
	g.DeniedPaths = union(g.DeniedPaths, nil)
	return g
}

// GrantWithSections is for a sender, whose config file the worker cannot read.
func (p *Policy) GrantWithSections() (Grant, error) {
	g := p.Grant()
	g.Sections = map[string]Grant{}
	data, err := readConfig(p.ConfigFile())
	if len(data) == 0 {
		return g, err
	}
	for _, bridge := range catalog.Names() {
		layers, wrong := configLayers(data, p.ConfigFile(), bridge)
		if err = errors.Join(err, wrong); err != nil {
			return g, err
		} else if own := p.Settings; len(layers) > 1 {
			err = own.apply(layers[1:])
			g.Sections[bridge] = New(own).Grant()
		}
	}
	return g, err
}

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

// portableGlobs spells out ~ and the links before the first wildcard, which are another side's to misread.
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
		globs = append(globs, strings.TrimSuffix(strings.TrimSuffix(Portable(spelled), "/")+"/"+glob[len(fixed):], "/"))
	}
	return globs
}

// Variable gives the value for GrantVariable.
func (g Grant) Variable() string {
	data, _ := json.Marshal(g) // it holds only strings and numbers
	return base64.StdEncoding.EncodeToString(data)
}

// underGrant puts the grant in the environment, if there is one, in place of the shared settings. A bridge's own section can narrow it further.
func (s Settings) underGrant(sections []layer) (Settings, error) {
	encoded := os.Getenv(GrantVariable)
	if encoded == "" {
		return s, nil
	}
	var g Grant
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err = errors.Join(err, json.Unmarshal(data, &g)); err != nil {
		return s, fmt.Errorf("%s is wrong: %w", GrantVariable, err)
	}
	granted := g.folders(native)
	s.AllowedPaths, s.Writes, s.ReadOnlyPaths, s.DeniedPaths = granted.AllowedPaths, granted.Writes, granted.ReadOnlyPaths, nil
	s.Lift, s.ReadOnly, s.Network, s.Sandbox, s.PassEnv, s.AllowedCommands = g.Lift, !g.Write, g.Network, g.Sandbox, g.PassEnv, nil
	s.Timeout, s.MaxFileSize, s.MaxMemory = 0, 0, 0
	s.JobBridges, err = g.JobBridges, s.apply(sections)
	// The grant's folders held no link when it was made. One that has come since must not move the fence.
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

// Narrowed gives the policy that allows only what both this one and a grant do.
func (p *Policy) Narrowed(g Grant) *Policy {
	followed := func(folders []string) []string {
		folders = native(folders)
		for i, folder := range folders {
			if p.mayProbe(folder) {
				folders[i] = RealPath(folder)
			}
		}
		return folders
	}
	s := p.Settings
	s.AllowedPaths, s.ReadOnlyPaths, s.Writes = nil, nil, map[string]bool{}
	for _, root := range p.roots {
		if root.ReadOnly {
			s.ReadOnlyPaths = append(s.ReadOnlyPaths, root.Path)
		} else {
			s.AllowedPaths, s.Writes[root.Path] = append(s.AllowedPaths, root.Path), p.writes(root)
		}
	}
	s.pinned = true
	return New(s.narrowed(g, g.folders(followed)))
}

// noCommand stands in a list that allows nothing, since an empty one allows all.
var noCommand = []string{"(no command is allowed by both sides)"}

// narrowed takes the grant's folders with no links in them.
func (s Settings) narrowed(g Grant, granted Settings) Settings {
	allowed, readOnly := granted.AllowedPaths, granted.ReadOnlyPaths
	writable := deeper(s.writableFolders(), granted.writableFolders(), holdsFolder)
	own, ownReadOnly := s.resolved(s.AllowedPaths), s.resolved(s.ReadOnlyPaths)
	s.pinned, s.Approvals = true, "person" // no one confirms a job's calls
	s.AllowedPaths = deeper(own, allowed, holdsFolder)
	s.ReadOnlyPaths = union(
		deeper(ownReadOnly, slices.Concat(allowed, readOnly), holdsFolder),
		deeper(own, readOnly, holdsFolder),
	)
	s.start, _ = FullPath(g.Start)
	s.DeniedPaths = union(s.DeniedPaths, g.DeniedPaths)
	s.hidden, s.protected = union(s.hidden, native(g.Hidden)), union(s.protected, native(g.Protected))
	s.Lift, s.PassEnv = deeper(s.Lift, g.Lift, equal), deeper(s.PassEnv, g.PassEnv, equal)
	s.ReadOnly, s.Network = s.ReadOnly || !g.Write, s.Network && g.Network
	s.Writes = map[string]bool{}
	for _, folder := range s.AllowedPaths {
		if write := slices.Contains(writable, folder); write == s.ReadOnly {
			s.Writes[folder] = write
		}
	}
	if s.Sandbox == "off" && g.Sandbox != "off" {
		s.Sandbox = "auto"
	}
	s.Timeout = least(s.Timeout, time.Duration(g.TimeoutMillis)*time.Millisecond)
	s.MaxFileSize, s.MaxMemory = least(s.MaxFileSize, g.MaxFileSize), least(s.MaxMemory, g.MaxMemory)
	s.BlockedCommands = slices.Concat(s.BlockedCommands, g.BlockedCommands)
	if s.AllowedCommands == nil || g.AllowedCommands == nil {
		s.AllowedCommands = slices.Concat(s.AllowedCommands, g.AllowedCommands)
	} else if s.AllowedCommands = deeper(s.AllowedCommands, g.AllowedCommands, startsCommand); s.AllowedCommands == nil {
		s.AllowedCommands = [][]string{noCommand}
	}
	return s
}

func (s Settings) resolved(folders []string) []string {
	folders = slices.Clone(folders)
	for i := 0; !s.pinned && i < len(folders); i++ {
		folders[i] = RealPath(folders[i])
	}
	return folders
}

// writableFolders returns those of AllowedPaths that may be written, resolved.
func (s Settings) writableFolders() []string {
	return s.resolved(
		slices.DeleteFunc(slices.Clone(s.AllowedPaths), func(folder string) bool { return !s.writes(folder) }),
	)
}

func holdsFolder(outer, inner string) bool {
	_, inside := Root{Path: outer}.holds(inner)
	return inside
}

func startsCommand(prefix, words []string) bool {
	return len(words) >= len(prefix) && slices.Equal(words[:len(prefix)], prefix)
}

// deeper gives the narrower of each pair in which one holds the other.
func deeper[T any](these, those []T, holds func(outer, inner T) bool) (common []T) {
	for _, a := range these {
		for _, b := range those {
			inner := a
			if !holds(b, a) {
				inner = b
			}
			isKnown := slices.ContainsFunc(common, func(c T) bool { return holds(c, inner) && holds(inner, c) })
			if (holds(b, a) || holds(a, b)) && !isKnown {
				common = append(common, inner)
			}
		}
	}
	return common
}

func union(these, those []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(these, those))))
}

// least takes zero for no limit.
func least[T ~int64](a, b T) T {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

// native leaves out the paths that this system cannot reach.
func native(portable []string) (paths []string) {
	for _, spelled := range portable {
		if path, err := FullPath(spelled); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}
