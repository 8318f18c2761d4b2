package sandbox

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
	"github.com/drawbridge-mcp/drawbridge/policy/survey"
)

// bubblewrapArguments returns the options with which bubblewrap shows the worker only the plan's grants. The worker
// itself covers what is hidden or frozen in them, since that changes while it runs; see applyCovers.
func bubblewrapArguments(p *plan) []string {
	args := []string{
		"--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-cgroup-try", "--as-pid-1",
		"--cap-drop", "ALL", "--cap-add", "CAP_SYS_ADMIN",
	}
	if !p.Network { // The worker may have to listen on a low port of the person's there.
		args = append(args, "--unshare-net", "--cap-add", "CAP_NET_BIND_SERVICE")
	}
	layout := newMountLayout(p)
	for _, m := range layout.mounts {
		args = append(args, m.options...)
		args = append(args, m.at)
	}
	for _, scaffold := range layout.scaffolds {
		args = append(args, "--remount-ro", scaffold)
	}
	return append(args, "--")
}

// A mountLayout is the file system that bubblewrap builds for the worker.
type mountLayout struct {
	mounts []mount // each folder comes before those in it
	// scaffolds are the folders that exist only to hold mounts. They are made read-only, so that a write beside an
	// allowed folder fails, and does not vanish into a folder of the fence's own.
	scaffolds []string
}

// A mount is one of bubblewrap's options, with the path at which it puts something.
type mount struct {
	at      string
	options []string
}

func newMountLayout(p *plan) *mountLayout {
	l := &mountLayout{scaffolds: []string{"/run"}}
	if p.grantFor("/") == nil {
		l.scaffolds = append(l.scaffolds, "/")
	}
	l.add("/proc", "--proc")
	l.add("/dev", "--dev")
	l.add("/run", "--tmpfs")
	l.add(p.Temp.Inside, "--bind", p.Temp.Path)
	l.addScaffoldInTemp(p, p.Cache.Inside)
	l.add(p.Cache.Inside, "--bind", p.Cache.Path)
	l.add(coverFolder, "--dir")
	if p.Self == movedProgram {
		l.add(movedProgram, "--ro-bind", p.OwnPrograms[0])
	}
	for _, g := range p.Grants {
		bind := "--ro-bind"
		if g.Writable {
			bind = "--bind"
		}
		l.addScaffoldInTemp(p, g.Path)
		l.add(g.Path, bind, g.Path)
	}
	for _, link := range p.Links {
		l.addScaffoldInTemp(p, link.Path)
		l.add(link.Path, "--symlink", link.Target)
	}
	slices.SortStableFunc(l.mounts, func(a, b mount) int { return cmp.Compare(a.at, b.at) })
	return l
}

func (l *mountLayout) add(at string, options ...string) {
	l.mounts = append(l.mounts, mount{at: at, options: options})
}

// addScaffoldInTemp makes /tmp/a a scaffold for a path such as /tmp/a/b, where /tmp is the commands' writable own.
func (l *mountLayout) addScaffoldInTemp(p *plan, path string) {
	parts := strings.SplitN(path, "/", 4)
	if len(parts) < 4 || p.Temp.Inside != "/"+parts[1] {
		return
	}
	top := "/tmp/" + parts[2]
	if p.grantFor(top) == nil && !slices.Contains(l.scaffolds, top) {
		l.add(top, "--tmpfs")
		l.scaffolds = append(l.scaffolds, top)
	}
}

// foreignSockets returns the sockets of other programs that lie in a grant, such as
// Docker's in the home folder. A Landlock that is new enough keeps them all out by itself.
func (p *plan) foreignSockets() (finds []survey.Find) {
	if p.Mechanism != Bubblewrap || p.Landlock >= landlockSockets {
		return nil
	}
	table, _ := os.ReadFile("/proc/net/unix")
	var paths []string
	for line := range strings.Lines(string(table)) {
		_, path, named := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if named && !strings.Contains(line, " @") { // An @ marks an abstract socket.
			paths = append(paths, "/"+path)
		}
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		path = policy.RealPath(path)
		if p.grantFor(path) == nil {
			continue
		}
		if info, err := nofollow.Stat(path); err == nil && info.Mode&os.ModeIrregular != 0 {
			finds = append(finds, survey.Find{Path: path, Denied: true, Inode: info.Inode})
		}
	}
	return finds
}
