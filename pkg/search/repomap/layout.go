package repomap

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// layout lists, in about room bytes, the files at the top and then folders with their counts of files. If not all
// folders fit, it prefers the shallow and the large. The paths are relative and have slashes, and show spells one.
func layout(paths []string, room int, show func(rel string) string) string {
	counts := map[string]int{}
	var topFiles []string
	for _, file := range paths {
		if !strings.Contains(file, "/") {
			topFiles = append(topFiles, file)
		}
		for end := strings.LastIndexByte(file, '/'); end > 0; end = strings.LastIndexByte(file[:end], '/') {
			counts[file[:end]]++
		}
	}
	var out strings.Builder
	out.WriteString(fileLine(topFiles, reply.Budget(room/3), show))
	folderLine := func(folder string) string {
		return fmt.Sprintf("%s %d\n", reply.OneLine(show(folder+"/")), counts[folder])
	}
	folders := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(depth(a)-depth(b), counts[b]-counts[a], strings.Compare(a, b))
	})
	const lastLineRoom = 30
	budget := reply.Budget(room - out.Len() - lastLineRoom)
	shown := 0
	for _, folder := range folders {
		if !budget.Spend(len(folderLine(folder))) {
			break
		}
		shown++
	}
	for _, folder := range slices.SortedFunc(slices.Values(folders[:shown]), walk.ComparePaths) {
		out.WriteString(folderLine(folder))
	}
	if shown < len(folders) {
		fmt.Fprintf(&out, "[and %s more]\n", reply.Count(len(folders)-shown, "folder"))
	}
	return out.String()
}

// depth returns how many folders are above one.
func depth(folder string) int { return strings.Count(folder, "/") }

// fileLine returns a line with as many of some files as fit, the hidden ones last, or "" if there are none.
func fileLine(files []string, budget reply.Budget, show func(rel string) string) string {
	sortKey := func(name string) string { return strings.Replace(name[:1], ".", "~", 1) + name }
	slices.SortFunc(files, func(a, b string) int { return strings.Compare(sortKey(a), sortKey(b)) })
	var shown []string
	for i, file := range files {
		name := reply.OneLine(show(file))
		if !budget.Spend(len(name) + len(", ")) {
			shown = append(shown, fmt.Sprintf("[and %d more]", len(files)-i))
			break
		}
		shown = append(shown, name)
	}
	if shown == nil {
		return ""
	}
	return strings.Join(shown, ", ") + "\n"
}
