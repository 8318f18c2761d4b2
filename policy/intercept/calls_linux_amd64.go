package intercept

import "golang.org/x/sys/unix"

// oldCalls returns the calls that newer architectures lack, since others have replaced them.
func oldCalls() map[uint32]layout {
	const creatFlags = unix.O_CREAT | unix.O_WRONLY | unix.O_TRUNC
	return map[uint32]layout{
		unix.SYS_OPEN:    {group: Opens, handle: open, path: 1, flags: 2, value: 3},
		unix.SYS_CREAT:   {group: Names, handle: open, path: 1, value: 2, impliedFlags: creatFlags},
		unix.SYS_MKDIR:   {group: Names, handle: makeFolder, path: 1, value: 2},
		unix.SYS_MKNOD:   {group: Names, handle: makeNode, path: 1, value: 2},
		unix.SYS_SYMLINK: {group: Names, handle: makeLink, value: 1, path: 2},
		unix.SYS_LINK:    {group: Names, handle: link, path: 1, toPath: 2},
		unix.SYS_UNLINK:  {group: Names, handle: remove, path: 1},
		unix.SYS_RMDIR:   {group: Names, handle: remove, path: 1, impliedFlags: unix.AT_REMOVEDIR},
		unix.SYS_RENAME:  {group: Names, handle: rename, path: 1, toPath: 2},
		unix.SYS_CHMOD:   {group: Modes, handle: setMode, path: 1, value: 2},
		unix.SYS_CHOWN:   {group: ByPath, handle: setOwner, path: 1, value: 2},
		unix.SYS_LCHOWN:  {group: ByPath, handle: setOwner, path: 1, value: 2, impliedFlags: unix.AT_SYMLINK_NOFOLLOW},
	}
}
