package policy

import (
	"slices"
	"strings"
)

// A Ceiling is the managed policy: the most that an organisation lets the person allow. A nil list sets no limit, and
// an empty one allows nothing. Its methods take a nil *Ceiling for a machine that has none.
type Ceiling struct {
	// Path is its file.
	Path string

	folders []string
	hosts   Hosts
	bridges []string
	// plugins has the words of each allowed command, or an address as the only word.
	plugins [][]string
	lift    []string

	unfenced, sandboxOff bool

	deniedPaths  []string
	otlpEndpoint string
}

// refuse returns the refusal of something, such as "the plugin x".
func (c *Ceiling) refuse(what string) error {
	return Refuse("your organisation's managed policy (%s) does not allow %s; only an administrator can change that",
		c.Path, what)
}

// Folders returns those in which all allowed folders must lie, and reports whether there is such a limit.
func (c *Ceiling) Folders() (folders []string, isLimited bool) {
	if c == nil {
		return nil, false
	}
	return c.folders, c.folders != nil
}

// CheckFolder refuses a resolved path that no setting can allow.
func (c *Ceiling) CheckFolder(path string) error {
	if folders, isLimited := c.Folders(); isLimited && !holdsAll(folders, []string{path}, holdsFolder) {
		return c.refuse("folders outside [" + strings.Join(folders, ", ") + "]")
	}
	return nil
}

// CheckHost refuses an entry of ALLOWED_HOSTS that no setting or answer can allow.
func (c *Ceiling) CheckHost(entry string) error {
	if c != nil && c.hosts != nil && !c.hosts.Holds(entry) {
		return c.refuse("the host " + entry)
	}
	return nil
}

// CheckBridge refuses a bridge that may not be used.
func (c *Ceiling) CheckBridge(name string) error {
	if c != nil && c.bridges != nil && !slices.Contains(c.bridges, name) {
		return c.refuse("the " + name + " bridge")
	}
	return nil
}

// ListsPlugin reports whether a plugin's whole command, or its address as the only word, is named.
func (c *Ceiling) ListsPlugin(words []string) bool {
	return c != nil && slices.ContainsFunc(c.plugins, func(listed []string) bool { return slices.Equal(listed, words) })
}

// CheckPlugin refuses a plugin that may not be used. It takes what ListsPlugin does.
func (c *Ceiling) CheckPlugin(words []string) error {
	if c != nil && c.plugins != nil && !c.ListsPlugin(words) {
		return c.refuse("this plugin")
	}
	return nil
}

// CheckUnfenced refuses to let something, such as "a command", run with the person's own rights.
func (c *Ceiling) CheckUnfenced(what string) error {
	if c != nil && !c.unfenced {
		return c.refuse(what + " outside the fence")
	}
	return nil
}

// CheckSandboxOff refuses to let the fence be turned off.
func (c *Ceiling) CheckSandboxOff() error {
	if c != nil && !c.sandboxOff {
		return c.refuse("the sandbox to be off")
	}
	return nil
}

// bind returns loaded settings that are under the ceiling, and stay there. Their folders are cut by New.
func (c *Ceiling) bind(s Settings) Settings {
	if c == nil {
		return s
	}
	s.Ceiling = c
	if s.Sandbox == SandboxOff && !c.sandboxOff {
		s.Sandbox = "auto"
	}
	s.DeniedPaths = slices.Concat(s.DeniedPaths, c.deniedPaths)
	s.Lift = intersect(s.Lift, c.lift, equal)
	if c.otlpEndpoint != "" {
		s.OTLPEndpoint = c.otlpEndpoint
	}
	c.cutNetwork(&s)
	return s
}

// cutNetwork leaves the settings only the hosts that the ceiling has. The whole network becomes all of those.
func (c *Ceiling) cutNetwork(s *Settings) {
	switch {
	case c == nil || c.hosts == nil:
	case s.Network:
		s.Network, s.AsksForHosts = false, true
		s.SetAllowedHosts(c.hosts, s.hostsSource)
	case !holdsAll(c.hosts, s.Hosts(), holdsHost):
		s.SetAllowedHosts(intersect(s.Hosts(), c.hosts, holdsHost), s.hostsSource)
	}
}

// cutRoots leaves a policy only what the ceiling has of its folders. A folder that holds some of the ceiling's gives
// way to those. It goes by where the folders lead, so no link gets past it.
func (c *Ceiling) cutRoots(p *Policy) {
	folders, isLimited := c.Folders()
	if !isLimited {
		return
	}
	roots, writes := []Root(nil), map[string]bool{}
	p.AllowedPaths, p.ReadOnlyPaths = nil, nil
	for _, root := range p.roots {
		for _, path := range intersect([]string{root.Path}, folders, holdsFolder) {
			kept := root
			if path != root.Path {
				kept.Given, kept.Path = path, path
			}
			if RealPath(path) != path {
				continue // The kernel's rules would follow the link that the person has put there.
			}
			roots = append(roots, kept)
			if root.ReadOnly {
				p.ReadOnlyPaths = append(p.ReadOnlyPaths, kept.Given)
			} else {
				p.AllowedPaths = append(p.AllowedPaths, kept.Given)
				writes[kept.Given] = writes[kept.Given] || p.writes(root)
			}
		}
	}
	p.roots, p.Writes = roots, writes
}
