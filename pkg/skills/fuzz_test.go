package skills

import (
	"strings"
	"testing"
)

func FuzzSkill(f *testing.F) {
	f.Add([]byte("\uFEFF---\r\nname: A b\r\ndescription: x: y\r\ntriggers: a, b\r\n---\r\nText"))
	f.Add([]byte(`{"name": "a", "description": "b", "entry": "skill.ts"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range []string{instructionsFile, manifestFile} {
			s := Skill{Name: "a"}
			err := s.describe(Files{file: data, "skill.ts": nil})
			if err == nil &&
				(s.Name == "" || strings.ContainsAny(s.Name, "/\\\n")) {
				t.Fatalf("%q names a skill %q", data, s.Name)
			}
		}
	})
}
