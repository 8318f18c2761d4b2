package sandbox

import (
	"errors"
	"os"
	"strings"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
)

// streams are two pipes, which for a terminal lead to a pseudo-console.
type streams struct {
	input, output, errors          *os.File
	theirIn, theirOut, theirErrors *os.File
	console                        windows.Handle
}

// openStreams opens the pipes or the pseudo-console that a command asks for.
func openStreams(command Command) (*streams, error) {
	s := &streams{}
	var inErr, outErr, splitErr error
	if command.SplitErrors {
		s.errors, s.theirErrors, splitErr = os.Pipe()
	}
	s.theirIn, s.input, inErr = os.Pipe()
	s.output, s.theirOut, outErr = os.Pipe()
	if err := errors.Join(inErr, outErr, splitErr); err != nil || !command.TTY {
		return s, err
	}
	return s, windows.CreatePseudoConsole(
		windows.Coord{X: ttyColumns, Y: ttyRows},
		windows.Handle(s.theirIn.Fd()),
		windows.Handle(s.theirOut.Fd()),
		0,
		&s.console,
	)
}

// closeTheirs closes this process's copies of the command's ends of the pipes.
func (s *streams) closeTheirs() {
	s.theirIn.Close()
	s.theirOut.Close()
	s.theirErrors.Close()
}

func (s *streams) closeConsole() {
	if s.console != 0 {
		windows.ClosePseudoConsole(s.console)
	}
}

// createProcess starts the command inside its job, so that there is no moment in which it could leave a child outside.
func (s *streams) createProcess(command Command, job windows.Handle) (windows.Handle, error) {
	const jobList = 0x0002000D // PROC_THREAD_ATTRIBUTE_JOB_LIST
	attributes, err := windows.NewProcThreadAttributeList(2)
	if err != nil {
		return 0, err
	}
	defer attributes.Delete()
	// Without this flag, a command in a pseudo-console would be handed the bridge's own streams.
	info := windows.StartupInfoEx{StartupInfo: windows.StartupInfo{Flags: windows.STARTF_USESTDHANDLES}}
	info.Cb, info.ProcThreadAttributeList = uint32(unsafe.Sizeof(info)), attributes.List()
	flags := uint32(windows.CREATE_UNICODE_ENVIRONMENT | windows.EXTENDED_STARTUPINFO_PRESENT)
	err = attributes.Update(jobList, unsafe.Pointer(&job), unsafe.Sizeof(job))
	if command.TTY {
		console := *(*unsafe.Pointer)(unsafe.Pointer(&s.console)) // This attribute's value is the handle itself.
		consoleErr := attributes.Update(windows.PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE, console, unsafe.Sizeof(s.console))
		err = errors.Join(err, consoleErr)
	} else {
		flags |= windows.CREATE_NO_WINDOW
		err = errors.Join(err, s.passPipes(&info.StartupInfo, attributes))
	}
	program, programErr := windows.UTF16PtrFromString(command.Argv[0])
	line, lineErr := windows.UTF16PtrFromString(windows.ComposeCommandLine(command.Argv))
	dir, dirErr := windows.UTF16PtrFromString(command.Dir)
	if err := errors.Join(err, programErr, lineErr, dirErr); err != nil {
		return 0, err
	}
	env := utf16.Encode([]rune(strings.Join(command.Env, "\x00") + "\x00\x00"))
	var started windows.ProcessInformation
	err = windows.CreateProcess(program, line, nil, nil, !command.TTY, flags, &env[0], dir, &info.StartupInfo, &started)
	if err != nil {
		return 0, err
	}
	return started.Process, windows.CloseHandle(started.Thread)
}

// passPipes makes the pipes a new process's standard streams, and the only handles that it inherits.
func (s *streams) passPipes(info *windows.StartupInfo, attributes *windows.ProcThreadAttributeListContainer) error {
	info.StdInput = windows.Handle(s.theirIn.Fd())
	info.StdOutput = windows.Handle(s.theirOut.Fd())
	info.StdErr = info.StdOutput
	inherited := []windows.Handle{info.StdInput, info.StdOutput}
	if s.theirErrors != nil {
		info.StdErr = windows.Handle(s.theirErrors.Fd())
		inherited = append(inherited, info.StdErr)
	}
	const inherit = windows.HANDLE_FLAG_INHERIT
	var err error
	for _, handle := range inherited {
		err = errors.Join(err, windows.SetHandleInformation(handle, inherit, inherit))
	}
	size := uintptr(len(inherited)) * unsafe.Sizeof(inherited[0])
	listErr := attributes.Update(windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST, unsafe.Pointer(&inherited[0]), size)
	return errors.Join(err, listErr)
}
