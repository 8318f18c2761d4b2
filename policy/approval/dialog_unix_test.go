//go:build unix

package approval

import (
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestOnlyAButtonsNameIsAnAnswer(t *testing.T) {
	for output, want := range map[string]Answer{
		"Allow": Once, "Always": Always, "Deny": Denied, "": Waiting, "Allow it?": Waiting,
	} {
		testkit.Equal(t, answerOf(output), want)
	}
}

func TestADialogsTextIsNeverMarkup(t *testing.T) {
	testkit.OnlyOn(t, "linux")
	t.Setenv("WAYLAND_DISPLAY", "")
	t.Setenv("DISPLAY", "")
	testkit.Equal(t, dialogCommands("text", nil), nil)

	t.Setenv("DISPLAY", "unused") // The commands are only built.
	testkit.Equal(t, dialogCommands(`<b>\n`, []string{"Deny"}), [][]string{
		{
			"zenity", "--question", "--switch", "--no-markup", "--title=Drawbridge",
			`--text=<b>\n`, "--extra-button=Deny",
		},
		{"kdialog", "--title", "Drawbridge", "--menu", "<qt><pre>&lt;b&gt;&#92;n</pre></qt>", "Deny", "Deny"},
	})
}
