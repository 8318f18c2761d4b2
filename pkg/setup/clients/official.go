package clients

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// officialIndex returns the index in Argv of the word that names one of the MCP project's reference servers, such as
// "filesystem" or "memory", or -1.
func (e Entry) officialIndex(server string) int {
	return slices.IndexFunc(e.Argv(), func(word string) bool {
		return strings.Contains(filepath.ToSlash(word), "@modelcontextprotocol/server-"+server) ||
			programName(word) == "mcp-server-"+server
	})
}

// OfficialFolders returns the existing folders that an entry gives to the official filesystem server. For any other
// entry it returns nil.
func (e Entry) OfficialFolders() []string {
	at := e.officialIndex("filesystem")
	if at < 0 {
		return nil
	}
	var folders []string
	for _, arg := range e.Argv()[at+1:] {
		folder, err := policy.FullPath(arg)
		if err != nil {
			continue
		}
		if info, err := os.Stat(folder); err == nil && info.IsDir() {
			folders = append(folders, folder)
		}
	}
	return folders
}

// OfficialMemory returns the existing data files of an entry for the official memory server. By default they lie in
// the server's own package, wherever npx put that. For any other entry it returns nil.
func (m Machine) OfficialMemory(e Entry) []string {
	at := e.officialIndex("memory")
	if at < 0 {
		return nil
	}
	names := []string{"memory.jsonl", "memory.json"}
	if named := e.Env["MEMORY_FILE_PATH"]; named != "" {
		if path, err := policy.FullPath(named); err == nil {
			return onlyExisting([]string{path})
		}
		names = []string{named} // The server takes a relative path from its own folder.
	}
	var files []string
	for _, folder := range m.memoryServerFolders(e.Argv()[at]) {
		for _, name := range names {
			if file := filepath.Join(folder, name); ondisk.Exists(file) {
				files = append(files, file)
				break
			}
		}
	}
	return files
}

// memoryServerFolders returns the folders in which the official memory server's code may be: that of its program if
// an entry gives the full path, or else one for each package in npx's caches.
func (m Machine) memoryServerFolders(program string) []string {
	if filepath.IsAbs(program) {
		return []string{filepath.Dir(policy.RealPath(program))}
	}
	const inPackage = "node_modules/@modelcontextprotocol/server-memory/dist"
	caches := []string{filepath.Join(m.Home, ".npm", "_npx"), filepath.Join(m.Local, "npm-cache", "_npx")}
	var folders []string
	for _, cache := range caches {
		entries, _ := os.ReadDir(cache) // A missing cache has no packages.
		for _, entry := range entries {
			folders = append(folders, filepath.Join(cache, entry.Name(), inPackage))
		}
	}
	return folders
}
