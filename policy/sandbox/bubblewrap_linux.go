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

// bubblewrapCommand shows the worker only the grants. The worker itself covers what is
// hidden or frozen in them, since that changes while it runs; see applyCovers.
func bubblewrapCommand(rules *policy.Policy, p *plan) ([]string, error) {
	program, err := FindProgram(rules, "/usr/bin/bwrap", "bwrap")
	if err != nil {
		return nil, err
	}
	argv := []string{
		program,
		"--unshare-user",
		"--unshare-pid",
		"--unshare-ipc",
		"--unshare-cgroup-try",
		"--as-pid-1",
		"--cap-drop",
		"ALL",
		"--cap-add",
		"CAP_SYS_ADMIN",
	}
	if !p.Network {
		argv = append(argv, "--unshare-net")
	}

	type step struct {
		at   string
		args []string
	}
	steps := []step{
		{"/proc", []string{"--proc"}},
		{"/dev", []string{"--dev"}},
		{"/run", []string{"--tmpfs"}},
		{
			p.Temp.Inside,
			[]string{"--bind", p.Temp.Path},
		},
		{p.Cache.Inside, []string{"--bind", p.Cache.Path}},
		{coverFolder, []string{"--dir"}},
	}
	// A write beside an allowed folder must fail, and not vanish into a folder of the fence's own.
	scaffolds := []string{"/run"}
	if p.holder("/") == nil {
		scaffolds = append(scaffolds, "/")
	}
	add := func(at string, args ...string) {
		if parts := strings.SplitN(at, "/", 4); len(parts) == 4 && p.Temp.Inside == "/"+parts[1] {
			if top := "/tmp/" + parts[2]; p.holder(top) == nil && !slices.Contains(scaffolds, top) {
				steps, scaffolds = append(steps, step{top, []string{"--tmpfs"}}), append(scaffolds, top)
			}
		}
		steps = append(steps, step{at, args})
	}
	for _, g := range p.Grants {
		add(g.Path, map[bool]string{true: "--bind", false: "--ro-bind"}[g.Writable], g.Path)
	}
	for _, l := range p.Links {
		add(l.Path, "--symlink", l.Target)
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	for _, s := range steps {
		argv = append(append(argv, s.args...), s.at)
	}
	for _, scaffold := range scaffolds {
		argv = append(argv, "--remount-ro", scaffold)
	}
	return append(argv, "--"), nil
}

// foreignSockets gives the sockets of other programs that lie in a grant, such as
// Docker's in the home folder. A Landlock that is new enough keeps them all out by itself.
func (p *plan) foreignSockets() (finds []survey.Find) {
	if p.Mechanism != Bubblewrap || p.Landlock >= landlockSockets {
		return nil
	}
	table, _ := os.ReadFile("/proc/net/unix")
	var paths []string
	for line := range strings.Lines(string(table)) {
		if _, path, named := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); named && !strings.Contains(line, " @") {
			paths = append(paths, "/"+path)
		}
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if path = policy.RealPath(path); p.holder(path) != nil {
			if info, err := nofollow.Stat(path); err == nil && info.Mode&os.ModeIrregular != 0 {
				finds = append(finds, survey.Find{Path: path, Denied: true, Inode: info.Inode})
			}
		}
	}
	return finds
}
