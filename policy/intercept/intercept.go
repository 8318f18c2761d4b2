// Package intercept makes a fenced command's changes for it, on Linux, so that each can be judged and undone.
//
// The kernel lets no command write in the allowed folders. A seccomp filter stops each call that would, and a Listener
// in the bridge finds the file that the call names, hands a Call to the command's Supervisor, and makes the change
// itself, on the handle that was checked. So it gains a command nothing to change the path from another thread: what
// the Listener lets go on is still refused by the kernel.
package intercept

import (
	"io/fs"
	"os"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// An Op is a kind of Call.
type Op int

// The kinds of Call. At is the place that each acts on.
const (
	Open       Op = iota + 1 // A file is opened for writing, and made if it is missing.
	Truncate                 // A file gets another size.
	MakeFolder               // A folder is made.
	MakeLink                 // A symbolic link to Target is made.
	MakeNode                 // A pipe, a socket or an empty file is made.
	Link                     // At gets the further name To.
	Rename                   // At becomes To.
	Exchange                 // At and To are swapped.
	Remove                   // A file, a link or an empty folder is removed.
	SetMode                  // At gets Mode.
	Touch                    // At gets other times, or another owner.
	// These name no place, and the kernel carries them out.
	Execute // A program is about to start.
	Connect // A socket for the network is about to be made.
)

// A Call is something that a command is waiting to do. It is valid only until the Supervisor returns.
type Call struct {
	Op     Op
	At, To nofollow.Located
	// Mode is that of a new file, or the new mode of any.
	Mode   fs.FileMode
	Target string
	// Erases says that an Open or a Truncate drops content.
	Erases bool
	// Do makes the change.
	Do func() error
	// DoOn makes an Open, a SetMode or a Touch act on a stand-in, from NewStandIn, in place of At.
	DoOn func(standIn *os.File) error
}

// A Supervisor decides on the calls of one command and all that it starts.
type Supervisor interface {
	// Handle returns the result of the call, for which it calls Do or does the like itself. An error that wraps no
	// number of the system's reaches the command as EACCES. It must not block, and returns Later instead.
	Handle(*Call) error
}

// Later is the error that makes a call wait until the channel is closed. It is then looked at afresh.
type Later <-chan struct{}

func (Later) Error() string { return "the call has to wait" }

// A Zone is a folder, as commands see it, with what becomes of their calls there.
type Zone struct {
	Path string
	Kind ZoneKind
}

// A ZoneKind says who decides on the calls in a Zone.
type ZoneKind int

// The kinds of Zone.
const (
	Outside    ZoneKind = iota // The kernel decides, and no mode, owner or time can be changed.
	Private                    // It is the commands' own, and the kernel lets them write.
	Served                     // It is the commands' own, but holds an allowed folder, so the Listener writes for them.
	Readable                   // It is an allowed folder that is only read.
	Supervised                 // It is an allowed folder in which a Supervisor decides.
)
