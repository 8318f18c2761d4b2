package redact

import (
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestKnownMasksWhatAProgramWasGiven(t *testing.T) {
	mask := Known([]Launch{{
		Argv: []string{"server", "--pin", "4711", "https://example.test/?key=k-1-2", "run1234567890abc"},
		Env:  map[string]string{"ANY": "a b&c d", "DB_PASSWORD": "postgres", "LOG_LEVEL": "verbose", "FLAG": "true"},
	}})
	for text, want := range map[string]string{
		"got 4711":             "got " + Mask,
		"got k-1-2":            "got " + Mask,
		"got run1234567890abc": "got " + Mask,
		"got a+b%26c+d":        "got " + Mask,
		"got postgres":         "got " + Mask,
		"in /var/postgres/x":   "in /var/postgres/x",
		"verbose is true":      "verbose is true",
	} {
		testkit.Equal(t, mask(text), want)
	}
}

func TestKeysInDiffMasksTheMiddleOfAKey(t *testing.T) {
	full := strings.Repeat("Ab1/", 16)
	masked := KeysInDiff("@@ -2 +2 @@ " + full + "\n-" + full + "\n+AbCd==\n+ordinary text")
	testkit.Equal(t, masked, "@@ -2 +2 @@\n-"+Mask+"\n+"+Mask+"\n+ordinary text")
}
