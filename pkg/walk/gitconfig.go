package walk

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/gcfg/v2"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// gitConfig is what git's settings add to the ignore files of a repository.
type gitConfig struct {
	excludes   []byte
	ignoreCase bool
}

// gitConfigOf reads the settings without running git. It follows no includes, and
// takes core.excludesFile only from the person's own files: a repository that
// came from elsewhere may not name a file outside the fence for us to read.
func gitConfigOf(repository string) gitConfig {
	home, _ := os.UserHomeDir()
	personal := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")
	core := map[string]string{"excludesfile": filepath.Join(personal, "ignore")}
	readCore(policy.RealPath(filepath.Join(personal, "config")), core)
	readCore(policy.RealPath(filepath.Join(home, ".gitconfig")), core)

	var config gitConfig
	if path, err := policy.FullPath(core["excludesfile"]); err == nil {
		config.excludes = readSmall(policy.RealPath(path))
	}
	readCore(filepath.Join(repository, gitFolder, "config"), core)
	config.ignoreCase = slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(core["ignorecase"]))
	return config
}

// readCore keeps what it has read before any syntax error.
func readCore(path string, core map[string]string) {
	config := strings.TrimPrefix(string(readSmall(path)), "\uFEFF")
	_ = gcfg.ReadWithCallback(strings.NewReader(config), func(section, subsection, key, value string, bare bool) error {
		if bare {
			value = "true"
		}
		if strings.EqualFold(section, "core") && subsection == "" {
			core[strings.ToLower(key)] = value
		}
		return nil
	})
}
