package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
)

// coverFolder holds a file and a folder that nobody can open, to put over what is hidden.
const coverFolder = insideFolder + "/cover"

// A cover is what a mount does to a path. Each does more than the one before.
type cover int

const (
	pinned cover = iota + 1 // It cannot be moved or removed.
	frozen                  // It can only be read.
	hidden                  // It cannot be opened.
)

// alwaysFrozen lists the paths that would be writable for a bridge that runs as root, even with no capability.
var alwaysFrozen = []string{
	"/proc/sys",
	"/proc/sysrq-trigger",
	"/dev/null",
	"/dev/zero",
	"/dev/full",
	"/dev/random",
	"/dev/urandom",
	"/dev/tty",
}

// applyCovers puts on the covers that are missing. Made from inside, no mount can bring in anything from outside.
func applyCovers(p *plan) error {
	if !ondisk.Exists(coverFolder + "/file") {
		if err := errors.Join(makeCovers(), limitSharedMemory(p.MaxMemory)); err != nil {
			return fmt.Errorf("the system lets nothing be mounted inside it, or is older than Linux 5.12: %w", err)
		}
	}
	wanted := map[string]cover{}
	for _, path := range p.Pinned {
		wanted[path] = pinned
	}
	for _, path := range slices.Concat(p.Frozen, alwaysFrozen) {
		wanted[path] = frozen
	}
	for _, path := range p.Hidden {
		wanted[path] = hidden
	}
	for _, path := range slices.Sorted(maps.Keys(wanted)) {
		if err := putCover(path, wanted[path]); err != nil {
			return fmt.Errorf("the fence could not cover %s: %w", path, err)
		}
	}
	return nil
}

// makeCovers fills coverFolder, and makes it read-only.
func makeCovers() error {
	const flags = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	if err := unix.Mount("cover", coverFolder, "tmpfs", flags, "mode=0711,size=4k"); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(coverFolder+"/file", nil, 0),
		os.Mkdir(coverFolder+"/folder", 0),
		setReadOnly(unix.AT_FDCWD, coverFolder, 0),
	)
}

// setReadOnly makes a mount read-only. Its arguments are those of mount_setattr(2).
func setReadOnly(dirFD int, path string, flags uint) error {
	return unix.MountSetattr(dirFD, path, flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

// limitSharedMemory leaves /dev/shm as the only folder in memory that commands can write, and gives it a size.
func limitSharedMemory(size int64) error {
	options := fmt.Sprint("mode=1777,size=", size)
	return errors.Join(
		unix.Mount("shm", sharedMemoryFolder, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, options),
		setReadOnly(unix.AT_FDCWD, "/dev", 0),
	)
}

// openPathOnly returns an O_PATH descriptor for a path, and follows no link on the way.
func openPathOnly(path string) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	return unix.Openat2(unix.AT_FDCWD, path, &how)
}

// isOutOfReach reports whether an error means that a command cannot get to the path either.
func isOutOfReach(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EACCES) ||
		errors.Is(err, unix.ELOOP)
}

// putCover mounts a cover over a path, unless it has one already or cannot be reached.
func putCover(path string, want cover) error {
	target, err := openPathOnly(path)
	if isOutOfReach(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer unix.Close(target)
	var stat unix.Statx_t
	if err := unix.Statx(target, "", unix.AT_EMPTY_PATH, unix.STATX_TYPE, &stat); err != nil {
		return err
	}
	kind := stat.Mode & unix.S_IFMT
	if kind == unix.S_IFLNK {
		want = pinned // What the link leads to has its own rule.
	}
	if stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 && isCovered(target, want) {
		return nil
	}

	source, err := openCover(target, want, kind == unix.S_IFDIR)
	if err != nil {
		return err
	}
	defer unix.Close(source)
	if want == frozen {
		err = setReadOnly(source, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	}
	if err == nil {
		err = unix.MoveMount(source, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
	}
	if errors.Is(err, unix.ENOENT) { // The path was removed just now.
		return nil
	}
	return err
}

// openCover returns a detached mount to put over a target: an unreadable stand-in to hide it, or else a copy of it.
func openCover(target int, want cover, isFolder bool) (int, error) {
	const clone = unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC
	switch {
	case want != hidden:
		return unix.OpenTree(target, "", clone|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	case isFolder:
		return unix.OpenTree(unix.AT_FDCWD, coverFolder+"/folder", clone)
	}
	return unix.OpenTree(unix.AT_FDCWD, coverFolder+"/file", clone)
}

// isCovered reports whether the mount at a target does all that the wanted cover would.
func isCovered(target int, want cover) bool {
	var system unix.Statfs_t
	var stat, covers unix.Stat_t
	switch want {
	case hidden:
		return unix.Fstat(target, &stat) == nil && unix.Stat(coverFolder, &covers) == nil && stat.Dev == covers.Dev
	case frozen:
		return unix.Fstatfs(target, &system) == nil && system.Flags&unix.ST_RDONLY != 0
	}
	return true
}
