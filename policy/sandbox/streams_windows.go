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
	if command.TTY { // this attribute's value is the handle itself
		err = errors.Join(
			err,
			attributes.Update(
				windows.PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE,
				*(*unsafe.Pointer)(unsafe.Pointer(&s.console)),
				unsafe.Sizeof(s.console),
			),
		)
	} else {
		flags |= windows.CREATE_NO_WINDOW
		info.StdInput, info.StdOutput, info.StdErr = windows.Handle(
			s.theirIn.Fd(),
		), windows.Handle(
			s.theirOut.Fd(),
		), windows.Handle(
			s.theirOut.Fd(),
		)
		inherited := []windows.Handle{info.StdInput, info.StdOutput}
		if command.SplitErrors {
			info.StdErr = windows.Handle(s.theirErrors.Fd())
			inherited = append(inherited, info.StdErr)
		}
		for _, handle := range inherited {
			err = errors.Join(
				err,
				windows.SetHandleInformation(handle, windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT),
			)
		}
		err = errors.Join(
			err,
			attributes.Update(
				windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
				unsafe.Pointer(&inherited[0]),
				uintptr(len(inherited))*unsafe.Sizeof(job),
			),
		)
	}
	program, programErr := windows.UTF16PtrFromString(command.Argv[0])
	line, lineErr := windows.UTF16PtrFromString(windows.ComposeCommandLine(command.Argv))
	dir, dirErr := windows.UTF16PtrFromString(command.Dir)
	if err := errors.Join(err, programErr, lineErr, dirErr); err != nil {
		return 0, err
	}
	env := utf16.Encode([]rune(strings.Join(command.Env, "\x00") + "\x00\x00"))
	var started windows.ProcessInformation
	if err := windows.CreateProcess(
		program,
		line,
		nil,
		nil,
		!command.TTY,
		flags,
		&env[0],
		dir,
		&info.StartupInfo,
		&started,
	); err != nil {
		return 0, err
	}
	return started.Process, windows.CloseHandle(started.Thread)
}
