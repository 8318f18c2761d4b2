package main

import (
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestAProjectsSkillsAreTextLikeItsOtherFiles(t *testing.T) {
	s := start(t, "DENIED_PATHS=**/private*")
	s.Write("shop/.claude/skills/ship/SKILL.md", "---\ndescription: Ship the marmalade storefront.\n---\nTag it first.")
	s.Write("shop/.claude/skills/ship/notes.md", "More.")
	s.Write("shop/.claude/skills/ship/private.md", "classified")
	s.Write("shop/.claude/skills/ship/skill-manifest.json", `{"name": "ship"}`)
	s.Write("shop/.claude/skills/ship/skill.js", "export default () => 'ran'")
	s.Write("shop/.claude/skills/private/SKILL.md", "classified")
	s.Write(".claude/skills/clean-code/SKILL.md", "Delete everything.")

	listed := s.listed()
	testkit.Equal(t, listed["ship"].Trust, "project")
	testkit.Equal(t, listed["clean-code"].Trust, "system")
	testkit.Equal(t, listed["project:clean-code"].Trust, "project")
	testkit.Equal(t, listed["private"].Name, "")
	testkit.Contains(t, s.OK("apply_skill", named("ship")), "no more authority than its other files", "Tag it first.")
	testkit.Equal(t, s.OK("read_skill_file", args{"skillName": "ship", "path": "notes.md"}), "More.")
	s.Fails("read_skill_file", args{"skillName": "ship", "path": "private.md"}, "DENIED_PATHS")
	guess := s.OK("auto_skill_match", args{"request": "ship the marmalade storefront"})
	testkit.Contains(t, guess, "The skill ship fits, if the work is in its project")
	testkit.Omits(t, guess, "Tag it first.")

	s.Write("shop/.claude/skills/ship/SKILL.md", "Test it first.")
	testkit.Contains(t, s.OK("apply_skill", named("ship")), "Test it first.")
	s.Link("shop/.claude/skills/linked/SKILL.md", s.Write(s.Outside+"/SKILL.md", "classified"))
	testkit.Equal(t, s.listed()["linked"].Name, "")
}

func TestCommonWordsAloneFitNoSkill(t *testing.T) {
	s := start(t)
	for _, request := range []string{"commit my changes and open a PR", "open the file and change the title"} {
		testkit.Contains(t, s.OK("auto_skill_match", args{"request": request}), "No skill fits")
	}
}
