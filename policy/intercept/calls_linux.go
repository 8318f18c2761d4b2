package intercept

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"
)

// A Group is a set of system calls that a filter hands to the Listener together.
type Group int

// The groups of system calls.
const (
	Opens    Group = iota + 1 // They open files.
	Names                     // They make, remove and rename, or change a file's size.
	Modes                     // They change a mode.
	ByPath                    // They change times or an owner. A null path makes one act on an open file.
	ByHandle                  // They change the owner of an open file.
	Starts                    // They start a program, or set the mode of new files.
	Sockets                   // They make a socket.
	Ports                     // They give a socket an address.
	Listens                   // They make a socket take connections.
	Signals                   // They send a signal to their first argument.
)

// A layout says where a system call has its arguments, by their positions from 1. Zero is for one that it lacks.
type layout struct {
	group  Group
	handle func(*request) error

	folder, path, toFolder, toPath, flags int
	// value is the first of those that are left: a mode, a size, a link's target, times or an owner.
	value int
	// impliedFlags are those of the newer call that this one is a case of.
	impliedFlags uint64
}

// absent is the position of an argument that a call does not have.
const absent = 0

// calls has the system calls that the Listener answers, by their numbers.
var calls map[uint32]layout

func init() { // The handlers lead back to this table, so it cannot be a variable's own initial value.
	calls = map[uint32]layout{
		unix.SYS_OPENAT:    {group: Opens, handle: open, folder: 1, path: 2, flags: 3, value: 4},
		unix.SYS_TRUNCATE:  {group: Names, handle: truncate, path: 1, value: 2},
		unix.SYS_MKDIRAT:   {group: Names, handle: makeFolder, folder: 1, path: 2, value: 3},
		unix.SYS_MKNODAT:   {group: Names, handle: makeNode, folder: 1, path: 2, value: 3},
		unix.SYS_SYMLINKAT: {group: Names, handle: makeLink, value: 1, folder: 2, path: 3},
		unix.SYS_LINKAT:    {group: Names, handle: link, folder: 1, path: 2, toFolder: 3, toPath: 4, flags: 5},
		unix.SYS_UNLINKAT:  {group: Names, handle: remove, folder: 1, path: 2, flags: 3},
		unix.SYS_RENAMEAT:  {group: Names, handle: rename, folder: 1, path: 2, toFolder: 3, toPath: 4},
		unix.SYS_RENAMEAT2: {group: Names, handle: rename, folder: 1, path: 2, toFolder: 3, toPath: 4, flags: 5},
		unix.SYS_FCHMOD:    {group: Modes, handle: setMode, folder: 1, value: 2},
		unix.SYS_FCHMODAT:  {group: Modes, handle: setMode, folder: 1, path: 2, value: 3},
		unix.SYS_FCHOWN:    {group: ByHandle, handle: setOwner, folder: 1, value: 2},
		unix.SYS_FCHOWNAT:  {group: ByPath, handle: setOwner, folder: 1, path: 2, value: 3, flags: 5},
		unix.SYS_UTIMENSAT: {group: ByPath, handle: setTimes, folder: 1, path: 2, value: 3, flags: 4},
		unix.SYS_EXECVE:    {group: Starts, handle: announce(Execute)},
		unix.SYS_UMASK:     {group: Starts, handle: noteUmask},
		unix.SYS_SOCKET:    {group: Sockets, handle: makeSocket},
		unix.SYS_CONNECT:   {group: Ports, handle: connect},
		unix.SYS_BIND:      {group: Ports, handle: bind},
		unix.SYS_LISTEN:    {group: Listens, handle: listen},

		unix.SYS_KILL:              {group: Signals, handle: signal},
		unix.SYS_TKILL:             {group: Signals, handle: signal},
		unix.SYS_TGKILL:            {group: Signals, handle: signal},
		unix.SYS_RT_SIGQUEUEINFO:   {group: Signals, handle: signal},
		unix.SYS_RT_TGSIGQUEUEINFO: {group: Signals, handle: signal},
	}
	maps.Copy(calls, oldCalls())
}

// A SystemCall is one that the Listener can answer.
type SystemCall struct {
	Number uint32
	// Flags is the position of that argument, from 0, or -1.
	Flags int
}

// CallsIn returns the system calls of a group.
func CallsIn(group Group) (members []SystemCall) {
	for _, number := range slices.Sorted(maps.Keys(calls)) {
		if call := calls[number]; call.group == group {
			members = append(members, SystemCall{Number: number, Flags: call.flags - 1})
		}
	}
	return members
}

// argument returns the argument at a position.
func (r *request) argument(position int) uint64 { return r.arguments[position-1] }

// callFlags returns the call's flags.
func (r *request) callFlags() int {
	if r.layout.flags == absent {
		return int(r.layout.impliedFlags)
	}
	return int(uint32(r.argument(r.layout.flags)))
}

// announce returns the handler that tells the Supervisor of a call, and then lets it go on.
func announce(op Op) func(*request) error {
	return func(r *request) error {
		if supervisor := r.SupervisorOf(int(r.thread)); supervisor != nil {
			if err := supervisor.Handle(&Call{Op: op}); err != nil {
				return err
			}
		}
		return errGoOn
	}
}

func signal(r *request) error {
	if !r.MaySignal(int(int32(r.argument(1)))) {
		return unix.ESRCH // To a command, no other processes exist.
	}
	return errGoOn
}
