package clients

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// official gives the position, among the command and its arguments, of one of the reference servers, or -1.
func (e Entry) official(server string) int {
	return slices.IndexFunc(e.Argv(), func(word string) bool {
		return strings.Contains(filepath.ToSlash(word), "@modelcontextprotocol/server-"+server) ||
			programName(word) == "mcp-server-"+server
	})
}

// OfficialFolders gives the folders that exist of an entry for the official filesystem server.
func (e Entry) OfficialFolders() (folders []string) {
	if at := e.official("filesystem"); at >= 0 {
		for _, word := range e.Argv()[at+1:] {
			folder, err := policy.FullPath(word)
			if info, missing := os.Stat(folder); err == nil && missing == nil && info.IsDir() {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

// OfficialMemory gives the files of an entry for the official memory server. By default they lie in its own package, wherever npx put that.
func (m Machine) OfficialMemory(e Entry) (files []string) {
	at := e.official("memory")
	if at < 0 {
		return nil
	}
	names := []string{"memory.jsonl", "memory.json"}
	if named := e.Env["MEMORY_FILE_PATH"]; named != "" {
		if path, err := policy.FullPath(named); err == nil {
			return slices.DeleteFunc([]string{path}, func(path string) bool { return !exists(path) })
		}
		names = []string{named}
	}
	var folders []string
	if program := e.Argv()[at]; filepath.IsAbs(program) {
		folders = []string{filepath.Dir(policy.RealPath(program))}
	} else {
		for _, cache := range []string{filepath.Join(m.Home, ".npm", "_npx"), filepath.Join(m.Local, "npm-cache", "_npx")} {
			entries, _ := os.ReadDir(cache)
			for _, entry := range entries {
				folders = append(
					folders,
					filepath.Join(
						cache,
						entry.Name(),
						"node_modules",
						"@modelcontextprotocol",
						"server-memory",
						"dist",
					),
				)
			}
		}
	}
	for _, folder := range folders {
		if i := slices.IndexFunc(names, func(name string) bool { return exists(filepath.Join(folder, name)) }); i >= 0 {
			files = append(files, filepath.Join(folder, names[i]))
		}
	}
	return files
}
