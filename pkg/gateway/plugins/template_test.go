package plugins

import (
	"strings"
	"testing"
)

func TestAValueIsRefusedOnlyWhereItWouldBeCode(t *testing.T) {
	for command, isCode := range map[string]bool{
		"sh -cx {{v}}":               true,
		"bash -c -- {{v}}":           true,
		"bash -o pipefail -c {{v}}":  true,
		"env A=b /bin/bash {{v}}":    true,
		"node --print {{v}}":         true,
		"node --eval={{v}}":          true,
		"perl -e a -e {{v}}":         true,
		"python3 -W ignore -c {{v}}": true,
		"awk -F , {{v}}":             true,
		"cmd.exe /c dir {{v}}":       true,
		"pwsh -Command ls {{v}}":     true,
		"python3 s.py -p {{v}}":      false,
		"bash s.sh -name {{v}}":      false,
		"sh -c script sh {{v}}":      false,
		"node -e script {{v}}":       false,
		"python -m json.tool {{v}}":  false,
		"pwsh -File s.ps1 {{v}}":     false,
		"grep -e {{v}}":              false,
	} {
		if err := checkWords(strings.Fields(command), []argument{{name: "v"}}); (err != nil) != isCode {
			t.Errorf("%s: %v", command, err)
		}
	}
}

func TestAPluginMayBeJSONAsPythonWritesIt(t *testing.T) {
	s, err := source{name: "a", content: `{"description": "Wave \ud83d\udc4b", "command": ["echo", "a\/b"]}`}.parse()
	if err != nil || s.Description != "Wave 👋" || s.Command[1] != "a/b" {
		t.Fatalf("%+v, %v", s, err)
	}
}
