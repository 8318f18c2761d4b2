package walk

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/gitconfig"
)

// gitConfig is what git's settings add to the ignore files of a repository.
type gitConfig struct {
	excludes   []byte // The content of the person's global ignore file.
	ignoreCase bool
}

// readGitConfig reads a repository's settings without running git. It follows no includes, and takes core.excludesFile
// only from the person's own files: a repository from elsewhere may not have a file outside the fence read.
func readGitConfig(repository string) gitConfig {
	personal, files := gitconfig.Personal()
	core := map[string]string{"excludesfile": filepath.Join(personal, "ignore")}
	for _, file := range files {
		readCore(policy.RealPath(file), core)
	}

	var config gitConfig
	if path, err := policy.FullPath(core["excludesfile"]); err == nil {
		config.excludes = readSmallFile(policy.RealPath(path))
	}
	readCore(filepath.Join(repository, gitFolder, "config"), core)
	config.ignoreCase = slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(core["ignorecase"]))
	return config
}

// readCore copies the [core] settings of a git config file into core, up to the file's first syntax error.
func readCore(path string, core map[string]string) {
	entries, _ := gitconfig.Parse(readSmallFile(path))
	for _, e := range entries {
		if e.Section == "core" && e.Subsection == "" {
			core[e.Key] = e.Value
		}
	}
}
