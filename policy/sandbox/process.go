package sandbox

import (
	"cmp"
	"io"
	"time"
)

// A Command is a program to run. Its standard output and error share one stream, so their order is kept.
type Command struct {
	// Argv[0] is a full path, or a name to find on the command's PATH.
	Argv []string
	Dir  string
	// Env adds to or overrides the fence's environment.
	Env []string
	// Input asks for a pipe to its standard input, which is otherwise empty.
	Input bool
	// SplitErrors, with Input, gives standard error a stream of its own.
	SplitErrors bool
	// TTY asks for a pseudo-terminal, which is both its input and its output.
	TTY bool
}

// maxProcesses is the most processes that one command may have.
const maxProcesses = 2000

// The size of a pseudo-terminal.
const ttyColumns, ttyRows = 200, 50

// An Exit is how a command ended.
type Exit struct {
	// Code is as in a shell: 128 plus its number for a signal.
	Code int
	// Lingering says that processes which it started still run.
	Lingering bool
	// Cause says why it was killed, if that was the fence's doing.
	Cause string
}

// A Process is a command and all that it starts.
type Process struct {
	// The caller reads Output to its end, and closes each. The others are nil unless they were asked for.
	Output, Errors io.ReadCloser
	Input          io.WriteCloser

	enclosure *enclosure
	oversight Oversight
	// servers is nil where the person cannot reach a command's servers through the fence.
	servers func() []Server
	// disconnect ends its way to the network, once it is gone.
	disconnect func()
	// signal asks all of the command's processes to end, or kills them.
	signal func(kill bool)

	// exit is set before exited is closed, and lastCause before gone is.
	exit         Exit
	lastCause    string
	exited, gone chan struct{}

	// These are under the enclosure's lock.
	hasStarted bool
	killedFor  string // why the enclosure killed it, if it did
}

func newProcess(e *enclosure) *Process {
	return &Process{enclosure: e, disconnect: func() {}, exited: make(chan struct{}), gone: make(chan struct{})}
}

// Wait waits for the command itself, and not for what it has left running.
func (p *Process) Wait() Exit {
	<-p.exited
	exit := p.exit
	exit.Cause = cmp.Or(p.enclosure.ended(p, !exit.Lingering), exit.Cause)
	return exit
}

// WaitAll waits for every process of the command, and returns why the fence killed them, if it did.
func (p *Process) WaitAll() (cause string) {
	<-p.gone
	p.disconnect()
	return cmp.Or(p.enclosure.ended(p, true), p.lastCause)
}

// Stop asks the command's processes to end, so that git can remove its locks, and after a second kills those that have
// not. It does not wait.
func (p *Process) Stop() {
	p.signal(false)
	time.AfterFunc(time.Second, func() {
		select {
		case <-p.gone:
		default:
			p.signal(true)
		}
	})
}

// Kill ends all of the command's processes at once. It does not wait.
func (p *Process) Kill() { p.signal(true) }
