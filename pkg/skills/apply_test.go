package skills

import (
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

func TestCutInstructionsNameAnOffsetThatCanBeRead(t *testing.T) {
	l := &Library{budget: reply.NewBudget(noteRoom)}
	for body, want := range map[string]string{
		strings.Repeat("a", 60_000):       "offset=42000 ",
		strings.Repeat("$ARGUMENTS ", 15): "offset=0 ",
	} {
		text := l.instructions(Skill{Name: "a", Trust: System, body: body}, nil, strings.Repeat("b", 4000))
		testkit.Contains(t, text[strings.LastIndex(text, "\n"):], want)
	}
}
