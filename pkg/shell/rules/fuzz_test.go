package rules

import (
	"errors"
	"strings"
	"testing"
)

// FuzzPreview checks that no line makes the lists panic, that each refusal has a kind, and that the entries which are
// offered for a line lift its refusal.
func FuzzPreview(f *testing.F) {
	for _, line := range []string{
		"git status | cat", "ls -l; git push origin", `find . -exec rm -rf {} \;`, "env A=1 nice -n 1 sh -ec 'touch a'",
		"f() { local a=(1 [2]=b); }; f", "cat <<END\n$(ls)\nEND", "xargs -I{} timeout 5 {}", "[[ -v a[1] ]] || exec ls",
		`echo "${a:-$((1+b))}" $'c' ~ {d,e}`, "command -- builtin set -eu", "cmd /c dir", "sudo -u a sh -o stdin",
		"() ls",
	} {
		f.Add(line)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, line string) {
		allowed := allowing("git status,cat,env,sh,xargs,find")
		for _, l := range []*Lists{allowed, blocking("touch,git push,rm -rf")} {
			for _, err := range []error{l.Preview(line, dir).Err, l.Check(Call{Words: strings.Fields(line)}, dir)} {
				if err != nil && worst(err) == nil {
					t.Fatalf("%q has a refusal of no kind: %v", line, err)
				}
			}
		}
		missing := allowed.Preview(line, dir).Missing
		if len(missing) == 0 {
			return
		}
		for _, entry := range missing {
			allowed.Allowed = append(allowed.Allowed, strings.Fields(entry))
		}
		if err := allowed.Preview(line, dir).Err; errors.Is(err, ErrUnlisted) {
			t.Fatalf("%q is still refused with %q: %v", line, missing, err)
		}
	})
}
