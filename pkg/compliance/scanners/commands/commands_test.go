package commands

import (
	"maps"
	"slices"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy/gitconfig"
)

func TestEachCommandHasItsSafeguards(t *testing.T) {
	all := All()
	want := map[string]struct {
		program string
		options []string
	}{
		Checkov:    {"checkov", []string{"--skip-download", "--compact"}},
		Trivy:      {"trivy", []string{"--skip-check-update"}},
		GitHistory: {"git", append([]string{"--text", "--unified=0"}, gitconfig.SafeDiffOptions...)},
		GitFolder:  {"git", []string{"rev-parse"}},
		GitCommit:  {"git", []string{"HEAD"}},
		GitRemotes: {"git", []string{"--local"}},
	}
	testkit.Equal(t, slices.Sorted(maps.Keys(all)), slices.Sorted(maps.Keys(want)))
	for name, c := range want {
		t.Run(name, func(t *testing.T) {
			argv := all[name].Argv()
			testkit.Equal(t, argv[0], c.program)
			testkit.Equal(t, all[name].Network, false)
			for _, option := range c.options {
				if !slices.Contains(argv, option) {
					t.Errorf("%q lacks %s", argv, option)
				}
			}
			if c.program == "git" {
				safe := gitconfig.SafeOptions(false)
				testkit.Equal(t, argv[1:1+len(safe)], safe)
			} else if Programs[c.program] == "" {
				t.Errorf("nothing says how to install %s", c.program)
			}
		})
	}
}
