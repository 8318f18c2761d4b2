package sandbox

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

const mountTable = "/proc/self/mountinfo"

// A mountWatch notices a drive that is mounted or unmounted inside the allowed folders. A worker has its own copy of
// the mounts, which the system need not keep up to date. A nil mountWatch notices nothing.
type mountWatch struct {
	table  int // a descriptor, which signals each change of any mount
	roots  []policy.Root
	mounts []string
}

// watchMounts returns a watch on the mounts in the roots, or nil if there is nothing that can be watched.
func watchMounts(roots []policy.Root) *mountWatch {
	if len(roots) == 0 {
		return nil
	}
	table, err := unix.Open(mountTable, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	return &mountWatch{table: table, roots: roots, mounts: mountsIn(roots)}
}

var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// mountsIn returns the table's lines for the mounts in the roots.
func mountsIn(roots []policy.Root) (lines []string) {
	const pathField = 4
	table, _ := os.ReadFile(mountTable)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Split(line, " "); len(fields) > pathField {
			path := mountEscapes.Replace(fields[pathField])
			if slices.ContainsFunc(roots, func(root policy.Root) bool { return policy.Within(root.Path, path) }) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// changed reports whether the mounts in the roots have changed. It reports each change only once.
func (w *mountWatch) changed() bool {
	if w == nil || w.table < 0 {
		return false
	}
	signals, _ := unix.Poll([]unix.PollFd{{Fd: int32(w.table), Events: unix.POLLPRI}}, 0)
	return signals > 0 && !slices.Equal(mountsIn(w.roots), w.mounts)
}

func (w *mountWatch) close() {
	if w != nil {
		unix.Close(w.table)
		w.table = -1
	}
}
