package catalog

import (
	"slices"
	"testing"
)

func TestAProgramsNameLeadsToItsBridge(t *testing.T) {
	for program, want := range map[string]string{
		"shell-bridge": "shell", "app-bridge.exe": "app", "shell": "", "draw-bridge": "", CommandLine: "", Reader: "",
	} {
		if got := BridgeOf(program); got != want {
			t.Errorf("BridgeOf(%q) is %q, want %q", program, got, want)
		}
	}
}

func TestNoProgramKeyOrVariableIsListedTwice(t *testing.T) {
	names := Programs()
	for _, bridge := range Bridges {
		for _, setting := range bridge.Settings {
			names = append(names, setting.Key)
			if setting.Variable != "" {
				names = append(names, setting.Variable)
			}
		}
	}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			t.Errorf("%s is listed twice", name)
		}
	}
}
