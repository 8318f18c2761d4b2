package skillfile

import (
	"path/filepath"
	"slices"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// InProject returns where a project's skills would have their SKILL.md, in order. Those paths have not passed the
// policy.
func InProject(p *policy.Policy, project string) (paths []string) {
	for _, folder := range Subfolders(p, filepath.Join(project, ".claude", "skills")) {
		paths = append(paths, filepath.Join(folder, Name))
	}
	return paths
}

// Subfolders returns, in order, the paths of the folders and links in a folder that the policy lets the caller read. It
// leaves out those that are hidden or denied.
func Subfolders(p *policy.Policy, folder string) (paths []string) {
	place, err := p.Resolve(folder, policy.Read)
	if err != nil {
		return nil
	}
	dir, err := nofollow.OpenDir(place.Path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	entries, _ := dir.List() // What cannot be listed holds no skills.
	hides := p.HidesIn(place.Path)
	for _, entry := range entries {
		if !entry.Type.IsRegular() && entry.Name[0] != '.' && !hides(entry.Name) {
			paths = append(paths, filepath.Join(folder, entry.Name))
		}
	}
	slices.Sort(paths)
	return paths
}
