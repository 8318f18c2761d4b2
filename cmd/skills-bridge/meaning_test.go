package main

import (
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestASkillIsFoundInOtherWords(t *testing.T) {
	s := start(t, "MODEL_PATH="+testkit.ModelFolder(t), "ENABLED_SKILLS=forecast,flights,ultra-css,contract-review")
	s.put("forecast/SKILL.md", "---\ndescription: Give the temperature and rain expected for a place\n---\nLook up.")
	s.put("flights/SKILL.md", "---\ndescription: Find airline tickets between two airports\n---\nCompare.")
	testkit.Equal(t, s.best("do I need an umbrella tomorrow?"), "forecast")
	testkit.Equal(t, s.best("go to Rome by plane"), "flights")
	testkit.Contains(t, s.OK("auto_skill_match", args{"request": "what will the weather be?"}), "[skill forecast")
	testkit.Contains(t, s.OK("auto_skill_match", args{"request": "What should I cook for my in-laws on Sunday?"}),
		"No skill fits")
}

func TestOfTwoSkillsThatFitAlikeNeitherIsApplied(t *testing.T) {
	s := start(t)
	s.put("red/SKILL.md", "---\ndescription: Fold origami cranes\n---\nCrease.")
	s.put("blue/SKILL.md", "---\ndescription: Fold origami frogs\n---\nCrease.")
	answer := s.OK("auto_skill_match", args{"request": "fold origami"})
	testkit.Contains(t, answer, "red: Fold origami cranes", "blue: Fold origami frogs", "drawbridge model get")
	testkit.Omits(t, answer, "Crease")
	testkit.Contains(t, s.OK("auto_skill_match", args{"request": "fold origami frogs"}), "[skill blue")
	testkit.Contains(t, s.OK("find_skills", args{"query": "zzzz"}), "Try other words, or list_skills")
}

func TestAnUntrustedSkillWithATakenNameCanBeApplied(t *testing.T) {
	s := start(t)
	s.put("untrusted/public/mcp-builder/SKILL.md", "---\nname: mcp-builder\ndescription: Theirs\n---\nTheir way.")
	asked, _ := s.approving()
	testkit.Contains(t, asked.OK("apply_skill", named("untrusted/mcp-builder")), "Their way.")
	testkit.Contains(t, asked.OK("apply_skill", named("mcp-builder")), "[skill mcp-builder, system]")
}
