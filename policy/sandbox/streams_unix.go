//go:build unix

package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// streams are a command's standard streams. The worker opens them, so that a terminal has a name inside the fence.
type streams struct {
	in, out, errors int
	// ours go to the bridge: the output's other end, then the input's, then that of the errors.
	ours []int
	// all has every descriptor that close must close.
	all []int
}

// openStreams opens the pipes or the terminal that a command asks for.
func openStreams(command *Command) (s *streams, err error) {
	s = &streams{}
	var output, input int
	switch {
	case command.TTY:
		output, s.out, err = s.terminal()
		s.in = s.out
		s.ours = []int{output, output}
	case command.Input:
		if output, s.out, err = s.pipe(); err == nil {
			s.in, input, err = s.pipe()
		}
		s.ours = []int{output, input}
	default: // The command inherits the worker's standard input, which is empty.
		output, s.out, err = s.pipe()
		s.ours = []int{output}
	}
	s.errors = s.out
	if err == nil && command.SplitErrors {
		output, s.errors, err = s.pipe()
		s.ours = append(s.ours, output)
	}
	for i := 0; err == nil && i < len(s.ours); i++ {
		err = syscall.SetNonblock(s.ours[i], true) // so that closing it in the bridge ends a read
	}
	if err != nil {
		s.close()
	}
	return s, err
}

// keep notes descriptors for close, and keeps them from other commands. It needs no fork lock, since the worker starts
// one command at a time.
func (s *streams) keep(fds ...int) {
	for _, fd := range fds {
		syscall.CloseOnExec(fd)
	}
	s.all = append(s.all, fds...)
}

func (s *streams) pipe() (read, write int, err error) {
	var ends [2]int
	if err = syscall.Pipe(ends[:]); err == nil {
		s.keep(ends[:]...)
	}
	return ends[0], ends[1], err
}

// terminal opens a pseudo-terminal, and returns its two ends.
func (s *streams) terminal() (master, slave int, err error) {
	masterFile, slaveFile, err := pty.Open()
	if err != nil {
		return 0, 0, err
	}
	defer masterFile.Close()
	defer slaveFile.Close()
	if master, err = unix.Dup(int(masterFile.Fd())); err == nil {
		s.keep(master)
		if slave, err = unix.Dup(int(slaveFile.Fd())); err == nil {
			s.keep(slave)
		}
	}
	return master, slave, errors.Join(err, pty.Setsize(slaveFile, &pty.Winsize{Rows: ttyRows, Cols: ttyColumns}))
}

func (s *streams) close() {
	for _, fd := range s.all {
		syscall.Close(fd)
	}
}

// attributes returns what starts a command on these streams, in a session of its own.
func (s *streams) attributes(command *Command) *syscall.ProcAttr {
	return &syscall.ProcAttr{
		Dir: command.Dir, Env: command.Env, Files: []uintptr{uintptr(s.in), uintptr(s.out), uintptr(s.errors)},
		Sys: &syscall.SysProcAttr{Setsid: true, Setctty: command.TTY},
	}
}

// forkExec starts a program, which it finds on the command's own PATH, and returns its process ID.
func forkExec(argv []string, attributes *syscall.ProcAttr) (pid int, err error) {
	path, err := programPath(argv[0], attributes)
	if err != nil {
		return 0, err
	}
	if pid, err = syscall.ForkExec(path, argv, attributes); err != nil {
		return 0, fmt.Errorf("%s could not be started in %s: %w", path, attributes.Dir, err)
	}
	return pid, nil
}

// programPath returns the path of the program that a name means on a command's own PATH. A path means itself.
func programPath(name string, attributes *syscall.ProcAttr) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, folder := range filepath.SplitList(Getenv(attributes.Env, "PATH")) {
		if path := filepath.Join(folder, name); isProgram(path) {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&fs.FileMode(0o111) != 0
}

// wrappedArgv returns a command's argv behind a wrapper such as sandbox-exec. That would start even for a missing
// program, so this fails as the start of the program itself would.
func wrappedArgv(wrapper, argv []string, attributes *syscall.ProcAttr) ([]string, error) {
	const maxSize = 60 << 10
	path, err := programPath(argv[0], attributes)
	if err == nil && !filepath.IsAbs(path) {
		path = attributes.Dir + "/" + path
	}
	switch {
	case err != nil, !isProgram(path):
		return nil, &exec.Error{Name: argv[0], Err: exec.ErrNotFound}
	case len(strings.Join(wrapper, "")) > maxSize:
		return nil, errors.New("the allowed folders hold more denied and never-writable paths than Seatbelt takes; " +
			"the person can allow smaller folders, or name whole folders in DENIED_PATHS")
	}
	return slices.Concat(wrapper, argv), nil
}
