package tab

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestSnapshotLines(t *testing.T) {
	const text = `{"nodeId":"2","role":{"value":"StaticText"},"name":{"value":"Save"}}`
	for root, want := range map[string]string{
		`"role":{"value":"generic"}`:                        `text "Save"`,
		`"role":{"value":"button"},"ignored":true`:          `text "Save"`,
		`"role":{"value":"button"},"name":{"value":"Save"}`: `button "Save"`,
		`"role":{"value":"group"},"name":{"value":"Form"}`:  `group "Form"| text "Save"`,
		`"role":{"value":"ListMarker"}`:                     ``,
		`"role":{"value":"textbox"},"value":{"value":"a"},"properties":[` +
			`{"name":"editable","value":{"value":"plaintext"}},{"name":"level","value":{"value":2}},` +
			`{"name":"required","value":{"value":true}},` +
			`{"name":"invalid","value":{"value":"false"}}]`: `textbox = "a" required level=2`,
	} {
		var nodes []*axNode
		// A child that is named twice is shown once.
		testkit.Check(t, json.Unmarshal([]byte(`[{"nodeId":"1","childIds":["2","2"],`+root+`},`+text+`]`), &nodes))
		s := snapshot{Page: &Page{}}
		s.add(t.Context(), map[string]*axNode{"2": nodes[1]}, nodes[0], 0, "")
		testkit.Equal(t, strings.Join(s.lines, "|"), want)
	}
}

func TestAReferenceBelongsToOnePage(t *testing.T) {
	var one, other Page
	button := element{node: 5, role: "button"}
	ref := one.refFor(button)
	other.refFor(button)
	testkit.Equal(t, one.refFor(button), ref)
	testkit.Equal(t, one.Knows("["+strings.ToUpper(ref)+"]"), true)
	testkit.Equal(t, other.Knows(ref), false)
}
