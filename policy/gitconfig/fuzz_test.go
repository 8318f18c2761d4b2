package gitconfig

import (
	"slices"
	"testing"
)

func FuzzIsOrdinaryChange(f *testing.F) {
	f.Add([]byte("[core]\n\tfsmonitor = x\n\tbare = false\n[remote \"a\\\"b\"]\n\turl = \"x\\ny\" ; c\n"))
	f.Add([]byte("[user] name = a\\\n[core]pager=x"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if !IsOrdinaryChange(nil, data, anywhere) {
			return
		}
		entries, _ := Parse(data)
		judged := []string{"remote.url", "submodule.url", "branch.remote", "core.worktree"}
		for _, e := range entries {
			if !slices.Contains(slices.Concat(ordinary, judged), e.Name()) {
				t.Fatalf("%q passes with %s", data, e.Name())
			}
		}
	})
}
