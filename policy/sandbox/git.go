package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/gitconfig"
)

const gitConfigName = ".gitconfig"

// sharedGitSections hold a person's identity and habits. The other sections may hold tokens, or need keys that are out
// of reach.
var sharedGitSections = strings.Fields(
	`user author committer core init alias advice apply am blame branch checkout commit diff
	fetch filter format grep i18n lfs log merge pretty pull push rebase rerere safe status submodule tag`,
)

// A gitCopy writes the person's git settings, less their secrets, into the commands' temporary folder.
type gitCopy struct {
	policy *policy.Policy
	temp   grant
	files  int // how many have been read
	// needs are the further files that the settings name.
	needs []string
}

// copyGitSettings writes the copy that GIT_CONFIG_GLOBAL names, and returns the further files that git must be able to
// read.
func copyGitSettings(p *policy.Policy, temp grant) (needs []string) {
	folder, files := gitconfig.Personal()
	c := gitCopy{
		policy: p,
		temp:   temp,
		needs:  []string{filepath.Join(folder, "ignore"), filepath.Join(folder, "attributes")},
	}
	usual := []gitconfig.Entry{
		{
			Section: "core",
			Key:     "excludesfile",
			Value:   c.needs[0],
		},
		{Section: "core", Key: "attributesfile", Value: c.needs[1]},
	}
	usual = slices.DeleteFunc(usual, func(e gitconfig.Entry) bool { return !ondisk.Exists(e.Value) })
	c.write(gitConfigName, slices.Concat(usual, c.read(files[0]), c.read(files[1])))
	return c.needs
}

// write saves settings under a name in the temporary folder. If that fails, git says what it then lacks.
func (c *gitCopy) write(name string, entries []gitconfig.Entry) {
	_ = os.WriteFile(filepath.Join(c.temp.Path, name), gitconfig.Format(entries), statefile.FileMode)
}

// read returns the settings of a file that commands may have. It copies each file that is included, too.
func (c *gitCopy) read(file string) (kept []gitconfig.Entry) {
	const maxFiles = 50
	c.files++
	if c.files > maxFiles || hasWritableLink(c.policy, file) {
		return nil
	}
	data, _ := os.ReadFile(file)
	entries, _ := gitconfig.Parse(data)
	// A file that the model can write may not name further files to read.
	trusted := !c.policy.CouldBeWritten(policy.RealPath(file))
	for _, e := range entries {
		named, err := policy.FullPath(e.Value)
		if err != nil {
			named = filepath.Join(filepath.Dir(file), e.Value)
		}
		switch {
		case trusted && (e.Name() == "include.path" || e.Name() == "includeif.path"):
			name := fmt.Sprintf("%s-%d", gitConfigName, c.files)
			c.write(name, c.read(named))
			e.Value = name
			// The copy is in another folder, and commands have another home.
			home, _ := os.UserHomeDir()
			e.Subsection = strings.NewReplacer(
				":./",
				":"+filepath.Dir(file)+"/",
				":~/",
				":"+home+"/",
			).Replace(
				e.Subsection,
			)
		case !isSharedGitSetting(e):
			continue
		case trusted && err == nil && gitSettingNamesFile(e.Name()):
			c.needs, e.Value = append(c.needs, named), named
		}
		kept = append(kept, e)
	}
	return kept
}

// isSharedGitSetting reports whether a setting holds no secret, and works without the person's keys and daemons.
func isSharedGitSetting(e gitconfig.Entry) bool {
	return slices.Contains(sharedGitSections, e.Section) &&
		!slices.Contains([]string{"gpgsign", "sshcommand", "fsmonitor"}, e.Key)
}

// gitSettingNamesFile reports whether a setting's value is a path that git will read.
func gitSettingNamesFile(name string) bool {
	switch name {
	case "core.excludesfile", "core.attributesfile", "core.hookspath", "commit.template":
		return true
	}
	return false
}
