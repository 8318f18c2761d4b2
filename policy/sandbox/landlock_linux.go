package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/intercept"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// The versions of Landlock that brought what the fence uses.
const (
	landlockTruncate = 3
	landlockPorts    = 4
	landlockScopes   = 6 // signals and abstract sockets
	landlockSockets  = 9 // sockets with a path
)

// The sets of Landlock's rights that the fence grants.
const (
	readFile   = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE
	readRights = readFile | unix.LANDLOCK_ACCESS_FS_READ_DIR
	writeFile  = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	allRights  = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1
	// makeSocket is the one change that a command makes itself in an allowed folder. A socket holds nothing.
	makeSocket = unix.LANDLOCK_ACCESS_FS_MAKE_SOCK
	// A socket is never granted, so a command reaches only those that commands made.
	socketRight = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
)

// landlockVersion returns the kernel's version of Landlock, but at most limit if that is set, or zero if it has none.
func landlockVersion(limit int) int {
	version, _, failure := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if failure != 0 {
		return 0
	}
	if limit > 0 {
		return min(int(version), limit)
	}
	return int(version)
}

// A ruleset is Landlock's rules for one plan. nil restricts nothing.
type ruleset struct {
	fd int
	// split has the stamp of each folder whose entries were granted one by one.
	split map[string]nofollow.Stamp
}

// newRuleset returns an empty ruleset, which refuses the handled rights wherever no rule grants them.
func newRuleset(p *plan, handled uint64) (*ruleset, error) {
	attributes := unix.LandlockRulesetAttr{
		Handled_access_fs: handled,
		Scoped:            unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL,
	}
	if p.Landlock < landlockScopes {
		attributes.Scoped = 0
	}
	if p.ConnectsForCommands {
		attributes.Handled_access_net = unix.LANDLOCK_ACCESS_NET_BIND_TCP | unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	}
	if p.Landlock >= landlockSockets {
		attributes.Handled_access_fs |= socketRight
	}
	fd, _, failure := unix.Syscall(
		unix.SYS_LANDLOCK_CREATE_RULESET,
		uintptr(unsafe.Pointer(&attributes)),
		unsafe.Sizeof(attributes),
		0,
	)
	if failure != 0 {
		return nil, fmt.Errorf("no Landlock rules could be made: %w", failure)
	}
	return &ruleset{fd: int(fd), split: map[string]nofollow.Stamp{}}, nil
}

// devices are those that commands may read and write.
var devices = []string{"null", "zero", "full", "random", "urandom", "tty"}

// bubblewrapRuleset returns the rules for what bubblewrap's mounts cannot do. They keep out other programs' sockets and
// signals and, under a listener, let commands write only in their own folders. It returns nil if there is nothing that
// this Landlock could do.
func bubblewrapRuleset(p *plan) (*ruleset, error) {
	if !p.Listens && p.Landlock < landlockScopes {
		return nil, nil
	}
	if !p.Listens {
		// Any ruleset forbids moves between folders unless it grants them.
		r, err := newRuleset(p, unix.LANDLOCK_ACCESS_FS_REFER)
		if err != nil {
			return nil, err
		}
		return r, r.allow("/", unix.LANDLOCK_ACCESS_FS_REFER)
	}
	const writeRights = allRights &^ readRights &^ makeSocket
	r, err := newRuleset(p, writeRights)
	if err != nil {
		return nil, err
	}
	err = r.allow("/proc", writeFile)
	for _, device := range devices {
		err = errors.Join(err, r.allow("/dev/"+device, writeFile))
	}
	for _, zone := range p.Zones {
		if zone.Kind == intercept.Private {
			err = errors.Join(err, r.allow(zone.Path, writeRights))
		}
	}
	return r, err
}

// pathRuleset returns the rules with which Landlock alone enforces a plan.
func pathRuleset(p *plan) (*ruleset, error) {
	r, err := newRuleset(p, allRights)
	if err != nil {
		return nil, err
	}
	err = errors.Join(r.allow("/proc", readRights), r.allow(p.Temp.Path, allRights), r.allow(p.Cache.Path, allRights))
	for _, device := range devices {
		err = errors.Join(err, r.allow("/dev/"+device, readFile|writeFile))
	}
	for _, g := range p.Grants {
		err = errors.Join(err, r.allowGrant(p, g))
	}
	for _, program := range p.OwnPrograms {
		err = errors.Join(err, r.allow(program, readFile))
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// allowGrant adds the rules for one grant, less what the plan hides or freezes in it.
func (r *ruleset) allowGrant(p *plan, g grant) error {
	// A listing shows the names of hidden files, as under bubblewrap, but must not reach into a hidden folder.
	hiddenFolders := slices.DeleteFunc(slices.Clone(p.Hidden), isFile)
	err := errors.Join(
		r.allowAround(g.Path, readFile, p.Hidden),
		r.allowAround(g.Path, unix.LANDLOCK_ACCESS_FS_READ_DIR, hiddenFolders),
	)
	if !g.Writable {
		return err
	}
	return errors.Join(err, r.allowAround(g.Path, makeSocket, slices.Concat(p.Hidden, p.Frozen)))
}

// isFile reports whether something other than a folder is at a path.
func isFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && !info.IsDir()
}

// allowAround grants rights on a path, apart from the holes in it. A right on a folder
// reaches all below it, so a folder with a hole gets none, and its other entries each get theirs.
func (r *ruleset) allowAround(path string, rights uint64, holes []string) error {
	holes = slices.DeleteFunc(slices.Clone(holes), func(hole string) bool { return !policy.Within(path, hole) })
	if len(holes) == 0 {
		return r.allow(path, rights)
	}
	if slices.Contains(holes, path) || isFile(path) {
		return nil
	}
	r.split[path] = nofollow.Stamp{}
	if info, err := nofollow.StatTarget(path); err == nil {
		r.split[path] = info.Stamp()
	}
	entries, _ := os.ReadDir(path) // A folder that cannot be listed stays closed.
	for _, entry := range entries {
		if err := r.allowAround(filepath.Join(path, entry.Name()), rights, holes); err != nil {
			return err
		}
	}
	return nil
}

// isStale reports whether a split folder may have entries that have no rule.
func (r *ruleset) isStale() bool {
	for path, stamp := range r.split {
		// A folder that was missing, and still is, has no entries.
		info, err := nofollow.StatTarget(path)
		isStillMissing := err != nil && stamp == nofollow.Stamp{}
		if !stamp.Holds(info) && !isStillMissing {
			return true
		}
	}
	return false
}

// allow grants rights on a path and all below it. It skips a link, and a path that cannot be reached.
func (r *ruleset) allow(path string, rights uint64) error {
	fd, err := openPathOnly(path)
	if isOutOfReach(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer holdIfFleeting(path, fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	kind := stat.Mode & unix.S_IFMT
	if kind != unix.S_IFDIR {
		rights &= readFile | writeFile
	}
	if kind == unix.S_IFLNK || rights == 0 {
		return nil
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	_, _, failure := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE,
		uintptr(r.fd), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if failure != 0 {
		return fmt.Errorf("no Landlock rule could be made for %s: %w", path, failure)
	}
	return nil
}

// held has the worker's handle on each path of a 9p drive that has a rule.
var held = map[string]int{}

// holdIfFleeting closes the handle of a path that has got a rule, unless it is on a 9p drive, as Windows' are under
// WSL.
// A rule belongs to an inode, and 9p makes a new one at each lookup of a path that nobody has open.
func holdIfFleeting(path string, fd int) {
	var drive unix.Statfs_t
	if unix.Fstatfs(fd, &drive) != nil || drive.Type != unix.V9FS_MAGIC {
		unix.Close(fd)
		return
	}
	if earlier, isHeld := held[path]; isHeld {
		unix.Close(earlier)
	}
	held[path] = fd
}

// restrictThread puts the rules in force, for good, for the calling thread and all that it starts.
func (r *ruleset) restrictThread() error {
	if r == nil {
		return nil
	}
	if _, _, failure := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(r.fd), 0, 0); failure != 0 {
		return fmt.Errorf("the Landlock rules could not be put in force: %w", failure)
	}
	return nil
}

func (r *ruleset) close() {
	if r != nil {
		unix.Close(r.fd)
	}
}
