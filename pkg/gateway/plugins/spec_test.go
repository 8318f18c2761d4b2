package plugins

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestAWrongDeclarationIsExplained(t *testing.T) {
	for content, want := range map[string]string{
		"":                                    "it is empty",
		"- a":                                 "lines of `key: value`",
		"command: a\n---\ncommand: b":         "a file holds one plugin",
		"command: a\ndenny: b":                `the nearest is "deny"`,
		"command: a\nallow:":                  "all or none",
		"command: a\nversion: 2":              "upgrade",
		"command: a\nname: a b":               "its name must",
		"command: a 'b":                       "cannot be split",
		"name: a":                             "either a command or a url",
		"url: u\nnetwork: true":               "cannot be fenced",
		"command: a\ndescription: d\ndeny: b": "has no prefix, allow or deny",
		"command: a {{ b }}":                  "needs a description",
		"command: a\nenv: {A: '${B}'}":        "nothing is filled in",
	} {
		_, err := source{name: "a", content: content}.parse()
		testkit.Fails(t, err, want)
	}
}

func TestAWrongArgumentIsExplained(t *testing.T) {
	for arguments, want := range map[string]string{
		"[a]":                            "lines of `name: type`",
		"{a: array}":                     "its type must be",
		"{a: {tpye: path}}":              `the nearest is "type"`,
		"{a: {type: number, enum: '1'}}": "only a string",
		"{a b: string}":                  "its name is repeated, or has more",
	} {
		s, err := source{name: "a", content: "command: a\ndescription: d\narguments: " + arguments}.parse()
		testkit.Check(t, err)
		_, err = parseArguments(&s.Arguments)
		testkit.Fails(t, err, want)
	}
}

func TestAllowAndDenyChooseAServersTools(t *testing.T) {
	for keys, want := range map[string][]string{
		"":                           {"read", "write", "wipe"},
		"allow: []":                  nil,
		"Allow: READ, notes_write":   {"read", "write"},
		"allow: w*\ndeny: wipe read": {"write"},
	} {
		s, err := source{name: "notes", content: "command: a\n" + keys + "\n---\n"}.parse()
		testkit.Check(t, err)
		var got []string
		for _, name := range []string{"read", "write", "wipe", ""} {
			if (&server{spec: s}).allows(name) {
				got = append(got, name)
			}
		}
		testkit.Equal(t, got, want)
	}
}

func TestEveryKindOfContentBecomesText(t *testing.T) {
	for result, want := range map[string]string{
		`{"content":[{"type":"text","text":"a"},{"type":"resource_link","uri":"b"}]}`: "a\nb",
		`{"content":[{"type":"resource","resource":{"text":"a"}}]}`:                   "a",
		`{"content":[{"type":"image","data":"YQ=="},{"type":"image"}]}`:               "[image content is left out]",
		`{"structuredContent":{"a":1}}`:                                               `{"a":1}`,
	} {
		got, err := replyOf("notes", gjson.Parse(result))
		testkit.Check(t, err)
		testkit.Equal(t, got.Text, want)
	}
}
