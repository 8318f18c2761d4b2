package skills

import (
	"path/filepath"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills/skillfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// visitProjects finds the skills of the projects that are allowed folders, or lie directly in one.
func (x *search) visitProjects() {
	const maxProjects = 1000
	for _, root := range x.policy.Roots() {
		projects := append([]string{root.Path}, skillfile.Subfolders(x.policy, root.Path)...)
		for _, project := range projects[:min(len(projects), maxProjects)] {
			if ondisk.Exists(filepath.Join(project, ".claude", "skills")) {
				for _, path := range skillfile.InProject(x.policy, project) {
					x.visitProjectSkill(project, path)
				}
			}
		}
	}
}

// visitProjectSkill reads a project's skill as read_file would. It is only ever text, whatever lies beside it.
func (x *search) visitProjectSkill(project, instructions string) {
	place, err := x.policy.Resolve(instructions, policy.Read)
	folder := filepath.Dir(place.Path)
	if err != nil || x.seen[folder] != nil || !ondisk.Exists(place.Path) {
		return
	}
	s := x.before[folder]
	if s == nil || s.skill == nil || s.skill.Trust != Project || !s.holds() {
		skill := &Skill{Name: tidyName(filepath.Base(folder)), Folder: folder, project: filepath.Base(project)}
		s = &folderState{stamps: map[string]nofollow.Stamp{}, skill: skill}
		if err := s.readLocal(place.Path); err != nil {
			skill.Problem = err.Error()
		}
		skill.Trust, skill.Category = Project, Project
	}
	x.seen[folder] = s
	x.found = append(x.found, s.skill)
}
