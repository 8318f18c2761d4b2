package doctor

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// Usage is the size of one entry of the state folder, with all that is below it.
type Usage struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
}

// examineUsage says what takes the room in the state folder, and suggests archiving an audit chain that is large.
func examineUsage(home string, s *Section) {
	const largeChain = 256 << 20
	entries, _ := os.ReadDir(home)
	if len(entries) == 0 {
		return
	}
	item := Item{Level: Note, Code: "state-size"}
	var total int64
	for _, entry := range entries {
		path := filepath.Join(home, entry.Name())
		usage := Usage{Name: entry.Name(), Bytes: statefile.Size(path)}
		item.Usage = append(item.Usage, usage)
		total += usage.Bytes
		if path == audit.Dir(home) && usage.Bytes > largeChain {
			item.Fix = "`drawbridge audit archive FOLDER` moves the chain's old files away"
		}
	}
	slices.SortStableFunc(item.Usage, func(a, b Usage) int { return cmp.Compare(b.Bytes, a.Bytes) })
	shares := make([]string, len(item.Usage))
	for i, usage := range item.Usage {
		shares[i] = usage.Name + " " + humanSize(usage.Bytes)
	}
	item.Text = fmt.Sprintf("%s takes %s (%s)", home, humanSize(total), strings.Join(shares, ", "))
	s.add("state folder", item)
}

func humanSize(bytes int64) string {
	return units.CustomSize("%.3g %s", float64(bytes), 1000, []string{"B", "kB", "MB", "GB", "TB"})
}
