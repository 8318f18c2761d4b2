package plugins

import (
	"slices"
	"strings"
	"testing"
)

// FuzzTemplate holds that a value adds no argument and no option, whatever the template.
func FuzzTemplate(f *testing.F) {
	f.Add("description: d\narguments: {a: string}\ncommand: grep -e {{a}} --x={{ a }} '{{a}} {{a}}'", "b' -c")
	f.Add("Description: d\r\narguments:\r\n  a: {default: x}\r\ncommand: [ls, '-{{a}}']", "l")
	f.Fuzz(func(t *testing.T, content, value string) {
		s, err := source{name: "a", content: content}.parse()
		arguments, wrong := parseArguments(&s.Arguments)
		if err != nil || wrong != nil || s.URL != "" || checkWords(s.Command, arguments) != nil ||
			slices.ContainsFunc(arguments, func(a argument) bool { return a.Type == "path" }) {
			return
		}
		given := map[string]any{}
		for _, a := range arguments {
			given[a.name] = value
		}
		argv, err := (&template{words: s.Command, arguments: arguments}).fill(given)
		if err == nil && len(argv) != len(s.Command)-1 {
			t.Fatalf("%q became %q", s.Command, argv)
		}
		for i, word := range argv {
			if strings.HasPrefix(word, "-") && !strings.HasPrefix(s.Command[i+1], "-") {
				t.Fatalf("%q became the option %q", s.Command[i+1], word)
			}
		}
	})
}
