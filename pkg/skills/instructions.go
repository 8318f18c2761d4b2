package skills

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills/skillfile"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// parseInstructions fills in a skill from the content of its SKILL.md.
func (s *Skill) parseInstructions(data []byte) error {
	content, _, err := textfile.Decode(data)
	if err != nil {
		return fmt.Errorf("%s %w", instructionsFile, err)
	}
	file, err := skillfile.Parse(textfile.ToLF(content))
	if err != nil {
		return err
	}
	s.body, s.Description = file.Body, file.Description()
	s.Category = reply.Clip(strings.ToLower(cmp.Or(file.Field("category"), s.Category, "general")), 64)
	triggers := file.Field("triggers") + "," + file.Field("tags") + "," + file.Field("keywords")
	s.Triggers = strings.FieldsFunc(triggers, func(r rune) bool { return r == ',' })
	s.onlyByName = strings.EqualFold(file.Field("disablemodelinvocation"), "true")
	return s.rename(file.Field("name"))
}
