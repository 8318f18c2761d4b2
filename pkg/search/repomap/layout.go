package repomap

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/walk"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// layout lists, in about room bytes, the files at the top and then folders with their counts of files. If not all
// folders fit, it prefers the shallow and the large. The paths are relative and have slashes.
func layout(paths []string, room int) string {
	counts := map[string]int{}
	var topFiles []string
	for _, file := range paths {
		if !strings.Contains(file, "/") {
			topFiles = append(topFiles, reply.OneLine(file))
		}
		for folder := path.Dir(file); folder != "."; folder = path.Dir(folder) {
			counts[folder]++
		}
	}
	var out strings.Builder
	if topFiles != nil {
		slices.Sort(topFiles)
		out.WriteString(reply.Clip(strings.Join(topFiles, " "), max(room/3, 0)) + "\n")
	}
	folders := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(depth(a)-depth(b), counts[b]-counts[a], strings.Compare(a, b))
	})
	const lastLineRoom = 30
	budget := reply.Budget(room - out.Len() - lastLineRoom)
	shown := 0
	for _, folder := range folders {
		if !budget.Spend(len(folderLine(folder, counts[folder]))) {
			break
		}
		shown++
	}
	for _, folder := range slices.SortedFunc(slices.Values(folders[:shown]), walk.ComparePaths) {
		out.WriteString(folderLine(folder, counts[folder]))
	}
	if shown < len(folders) {
		fmt.Fprintf(&out, "[and %s more]\n", reply.Count(len(folders)-shown, "folder"))
	}
	return out.String()
}

// depth returns how many folders are above one.
func depth(folder string) int { return strings.Count(folder, "/") }

// folderLine returns a folder's name, indented by its depth, with its count of files.
func folderLine(folder string, files int) string {
	return fmt.Sprintf("%s%s/ %d\n", strings.Repeat("  ", depth(folder)), reply.OneLine(path.Base(folder)), files)
}
