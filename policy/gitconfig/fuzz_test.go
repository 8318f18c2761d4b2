package gitconfig

import (
	"slices"
	"testing"
)

func FuzzTame(f *testing.F) {
	f.Add([]byte("[core]\n\tfsmonitor = x\n\tbare = false\n[remote \"a\\\"b\"]\n\turl = \"x\\ny\" ; c\n"))
	f.Add([]byte("[user] name = a\\\n[core]pager=x"))
	f.Fuzz(func(t *testing.T, data []byte) {
		tamed := Tame(data, nil)
		entries, _ := Parse(tamed)
		for _, e := range entries {
			if !slices.Contains(inert, e.Name()) {
				t.Fatalf("%q keeps %s", tamed, e.Name())
			}
		}
	})
}
