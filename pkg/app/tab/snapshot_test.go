package tab

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/electron"
)

func TestSnapshotLines(t *testing.T) {
	for row, want := range map[string]string{
		`[0,0,"text","Save","",""]`:                     `text "Save"`,
		`[2,0,"button","Say \"hi\"\n","",""]`:           `  button "Say \"hi\"\n"`,
		`[0,0,"textbox","","a"," required level=2"]`:    `textbox = "a" required level=2`,
		`[0,0,"textbox","API key: *","hunter2",""]`:     `textbox "API key: *" = [REDACTED]`,
		`[0,0,"textbox","Keyboard","qwerty layout",""]`: `textbox "Keyboard" = "qwerty layout"`,
	} {
		testkit.Equal(t, lineFrom(gjson.Parse(row)).String(), want)
	}
}

func TestTheCutOfALongLineShowsNoPartOfASecret(t *testing.T) {
	line := Line{Role: "text", Name: strings.Repeat("a ", 494) + "ghp_" + strings.Repeat("aB3", 12)}
	testkit.Omits(t, line.String(), "aB3")
}

func TestAReferenceBelongsToOnePage(t *testing.T) {
	var one, other Page
	one.frames = map[string]*frame{"top": {}}
	other.frames = map[string]*frame{"top": {}}
	button := element{frame: one.frames["top"], number: 5}
	ref := one.refFor(button)
	other.refFor(element{frame: other.frames["top"], number: 5})
	testkit.Equal(t, one.refFor(button), ref)
	testkit.Equal(t, one.Knows("["+strings.ToUpper(ref)+"]"), true)
	testkit.Equal(t, other.Knows(ref), false)
}

func TestTheAgentKnowsThePageScript(t *testing.T) {
	agent := electron.Module("agent.js")
	hash := fmt.Sprintf(`const pageScriptHash = "%x";`, sha256.Sum256([]byte(pageScript())))
	for _, line := range []string{hash, fmt.Sprintf(`[%q, "query"]`, toRead), fmt.Sprintf(`[%q, "action"]`, toAct)} {
		if !strings.Contains(agent, line) {
			t.Errorf("agent.js needs the line\n%s", line)
		}
	}
}
