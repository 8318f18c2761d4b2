package rules

import (
	"errors"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestALongChainOfFindsIsRefusedUnchecked(t *testing.T) {
	lists := Lists{Blocked: [][]string{{"rm"}}}
	chain := Call{Words: strings.Fields(strings.Repeat("find . -exec ", 200) + "ls")}
	if err := lists.Check(chain, t.TempDir()); !errors.Is(err, ErrUnknown) {
		t.Fatalf("got %.200v, want ErrUnknown", err)
	}
	sideBySide := Call{Words: strings.Fields("find ." + strings.Repeat(" -exec ls ;", 200))}
	testkit.Check(t, lists.Check(sideBySide, t.TempDir()))
}
