package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
)

// BulkFolders hold downloaded and generated files. Nobody opens a project in them, so for commands the rules for
// projects end there: a package may well ship its author's .vscode/tasks.json.
var BulkFolders = []string{
	"node_modules", "site-packages", "__pycache__", ".cache", ".npm", ".rustup", ".gradle", ".m2", "go/pkg/mod",
}

// InBulkFolder reports whether a path is or lies in a folder of downloaded or generated files, below an allowed folder.
func (p *Policy) InBulkFolder(path string) bool {
	start := 0
	for _, root := range p.roots {
		if Within(root.Path, path) {
			start = max(start, len(root.Path)-1)
		}
	}
	rest := filepath.ToSlash(path[start:]) + "/"
	return slices.ContainsFunc(BulkFolders, func(name string) bool { return strings.Contains(rest, "/"+name+"/") })
}

// A CommandCheck applies the policy to the paths that one command changes. Unlike a file tool, a command may change a
// never-writable path, if the change is harmless or the person agrees. It is not safe for concurrent use.
type CommandCheck struct {
	policy *Policy
	// linked has, for each folder so far, what the projects at and above it link to.
	linked map[string]*linkFindings
	// plain is the folder of the last path, if no rule reaches into it, and plainAmong the links that were known then.
	// A command mostly changes many files of one folder in a row.
	plain      string
	plainAmong [3]*linkFindings
}

// NewCommandCheck returns the check for one command.
func (p *Policy) NewCommandCheck() *CommandCheck {
	return &CommandCheck{policy: p, linked: map[string]*linkFindings{}}
}

// Policy returns the policy that is applied.
func (c *CommandCheck) Policy() *Policy { return c.policy }

// Write refuses a resolved path that a command may not make, change or remove. For one that is never writable, it
// returns the name of the rule.
func (c *CommandCheck) Write(path string, isFolder bool) (rule string, err error) {
	folder, name := filepath.Split(path)
	links := [3]*linkFindings{
		c.policy.deniedLinks.current(),
		c.policy.placeLinks.current(),
		c.policy.projectLinks.current(),
	}
	if name != "" && !isProjectName(name) && (folder == c.plain && links == c.plainAmong || c.isPlain(folder)) {
		c.plain, c.plainAmong = folder, links
		return "", nil
	}
	return c.writeByRules(path, isFolder)
}

// isPlain reports whether a folder, given with its final separator, is writable and out of reach of every rule but
// those for the names that make a project.
func (c *CommandCheck) isPlain(withSeparator string) bool {
	p, folder := c.policy, filepath.Clean(withSeparator)
	holdsRoot := func(root Root) bool {
		isBelow := func(spelled string) bool { return strings.HasPrefix(key(spelled), key(withSeparator)) }
		return isBelow(root.Path) || isBelow(root.Given)
	}
	return p.InWritableRoot(folder) && !slices.ContainsFunc(p.roots, holdsRoot) && p.CheckRead(folder) == nil &&
		!c.reachesInto(folder) && c.linkedIn(folder).linked == nil
}

// writeByRules is Write for any path.
func (c *CommandCheck) writeByRules(path string, isFolder bool) (rule string, err error) {
	p := c.policy
	if _, err := p.place(path, path, Write); err != nil {
		return "", err
	}
	if err := p.checkFolderWrites(path); err != nil {
		return "", err
	}
	place := key(path)
	rule, _ = p.rules().neverWritable(place, isFolder)
	switch {
	case rule == ruleBinaries, rule == ruleOtherSide, rule == ruleHome, rule == ruleRelay:
		return "", p.checkProtected(path, isFolder) // These are Drawbridge's own, and no question would explain them.
	case rule == ruleHooks && strings.HasSuffix(place, ".sample"), IsProjectRule(rule) && p.InBulkFolder(path):
	case rule != "":
		return rule, nil
	}
	linked := []*linkFindings{p.placeLinks.current(), p.projectLinks.current(), c.linkedIn(filepath.Dir(path))}
	for _, findings := range linked {
		if rule, isLinked := findings.covers(place, isFolder); isLinked {
			return rule, nil
		}
	}
	return "", nil
}

// IsWritableRoot reports whether a path is itself an allowed folder in which writing is on.
func (c *CommandCheck) IsWritableRoot(path string) bool {
	isAt := func(root Root) bool { return root.Path == path }
	return slices.ContainsFunc(c.policy.roots, isAt) && c.policy.InWritableRoot(path)
}

// linkedIn returns what the never-writable links of the projects at and above a folder lead to.
func (c *CommandCheck) linkedIn(folder string) *linkFindings {
	if known := c.linked[folder]; known != nil {
		return known
	}
	findings := &linkFindings{}
	if c.policy.InWritableRoot(folder) {
		if parent := filepath.Dir(folder); parent != folder {
			findings = c.linkedIn(parent)
		}
		search := newLinkSearch(c.policy, nil)
		if !c.policy.InBulkFolder(folder) {
			search.project(folder)
		}
		if search.found != nil {
			findings = findingsOf(slices.Concat(findings.linked, search.found))
		}
	}
	c.linked[folder] = findings
	return findings
}

// ForgetLinks has the links of projects looked for again. Call it when a never-writable link has been made.
func (c *CommandCheck) ForgetLinks() {
	clear(c.linked)
	c.plain = ""
}

// NoteEmptyFolder spares a folder that has just been made the search for links.
func (c *CommandCheck) NoteEmptyFolder(folder string) {
	c.linked[folder] = c.linkedIn(filepath.Dir(folder))
}

// MayDifferBelow reports whether the rules could treat something in a folder otherwise once that is renamed.
func (c *CommandCheck) MayDifferBelow(from, to string) bool {
	return c.reachesInto(from) || c.reachesInto(to) || (c.policy.InBulkFolder(from) && !c.policy.InBulkFolder(to))
}

// reachesInto reports whether a rule could cover something in a folder because of where that folder is.
func (c *CommandCheck) reachesInto(folder string) bool {
	p, place := c.policy, strings.TrimSuffix(key(folder), "/")
	_, isProtected := p.rules().neverWritable(place, true)
	return isProtected || p.MayHideBelow(folder) || p.rules().reaches(&p.rules().protected, place) ||
		p.placeLinks.current().reaches(place) ||
		p.projectLinks.current().reaches(place) || c.linkedIn(filepath.Dir(folder)).reaches(place) ||
		(ProjectOf(folder) != "" && !p.InBulkFolder(folder))
}

// HoldsProject reports whether a folder has a .git, a .vscode or the like.
func HoldsProject(folder string) bool {
	return slices.ContainsFunc(append([]string{".mcp.json"}, mustBeFolders...), func(name string) bool {
		return ondisk.Exists(filepath.Join(folder, name))
	})
}
