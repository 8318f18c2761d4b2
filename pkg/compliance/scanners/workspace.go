package scanners

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const maxReportSize = 512 << 20

// A workspace is the sandbox of one outside scanner, with a temporary folder for copies of the files that it checks.
type workspace struct {
	*scan
	program string // the name of the one program that may run here
	fence   *sandbox.ScannerFence
	status  sandbox.Status
	env     []string // variables for the program, as "NAME=value"
	// sampleFolder is where the sample lies among the copies. No repository has a folder of this name.
	sampleFolder string
}

// openWorkspace makes a workspace for the program of a listed command, which has no network. The caller must close it.
func (s *scan) openWorkspace(command string, folders ...string) (*workspace, error) {
	program := commands.All()[command].Argv()[0]
	fence, err := s.outside.Open(program, folders...)
	if err != nil {
		return nil, &notStartedError{status: Missing, reason: err.Error()}
	}
	return &workspace{scan: s, program: program, fence: fence, sampleFolder: "sample-" + rand.Text() + "/"}, nil
}

// prepare sets the sandbox up, and must come before any use of its folder.
func (w *workspace) prepare(ctx context.Context) (err error) {
	w.status, err = w.fence.Status(ctx)
	return err
}

func (w *workspace) close() { w.fence.Close() }

func (w *workspace) isSample(copied string) bool { return strings.HasPrefix(copied, w.sampleFolder) }

// emptyFolder returns the path, as the scanner sees it, of a folder that holds no settings.
func (w *workspace) emptyFolder() string { return filepath.Join(w.status.Temp, "empty") }

// put writes a file in the temporary folder, and makes the folders above it.
func (w *workspace) put(rel, content string) error {
	if !filepath.IsLocal(filepath.FromSlash(rel)) {
		return errors.New("its name cannot be copied")
	}
	full := filepath.Join(w.status.TempOutside, filepath.FromSlash(rel))
	if err := os.MkdirAll(filepath.Dir(full), statefile.FolderMode); err != nil {
		return err
	}
	return os.WriteFile(full, []byte(content), statefile.FileMode)
}

// An outcome is how a command ended.
type outcome struct {
	code   int
	stderr string
}

// lastErrorLine returns the last line that the command wrote to standard error.
func (o outcome) lastErrorLine() string {
	lines := strings.Split(strings.TrimSpace(o.stderr), "\n")
	return lines[len(lines)-1]
}

// stream runs a listed command in dir, hands its output to read, and records that it ran.
func (w *workspace) stream(ctx context.Context, command, dir string, read func(io.Reader) error) (outcome, error) {
	process, err := w.start(ctx, command, dir)
	if err != nil {
		return outcome{}, err
	}
	process.Input.Close()
	end, err := supervise(ctx, process, read)
	w.addStarted(Started{
		Command:  commands.All()[command],
		Sandbox:  w.status.Mechanism,
		ExitCode: end.code,
	})
	return end, err
}

// supervise hands a process's output to read, and waits until the process and its children have ended. It kills them
// if read fails or ctx ends.
func supervise(ctx context.Context, process *sandbox.Process, read func(io.Reader) error) (outcome, error) {
	const maxStderrSize = 4 << 20
	defer context.AfterFunc(ctx, process.Kill)()
	defer process.Output.Close()
	errorText, exited := make(chan string), make(chan sandbox.Exit)
	go func() {
		defer process.Errors.Close()
		kept, _ := io.ReadAll(io.LimitReader(process.Errors, maxStderrSize))
		_, _ = io.Copy(io.Discard, process.Errors)
		errorText <- string(kept)
	}()
	go func() {
		exit := process.Wait()
		if exit.Lingering {
			process.Kill()
		}
		process.WaitAll()
		exited <- exit
	}()
	err := read(process.Output)
	if err != nil {
		process.Kill()
	}
	exit := <-exited
	if exit.Cause != "" {
		err = errors.New(exit.Cause)
	}
	return outcome{code: exit.Code, stderr: <-errorText}, errors.Join(err, ctx.Err())
}

// run is like stream, but returns the whole output.
func (w *workspace) run(ctx context.Context, command, dir string) (output []byte, end outcome, err error) {
	end, err = w.stream(ctx, command, dir, func(r io.Reader) (err error) {
		output, err = io.ReadAll(io.LimitReader(r, maxReportSize))
		if len(output) == maxReportSize {
			return errors.New("its report is over 512 MB")
		}
		return err
	})
	return output, end, err
}

// start starts one of the listed commands of the workspace's program, with its errors apart from its output.
func (w *workspace) start(ctx context.Context, command, dir string) (*sandbox.Process, error) {
	argv := commands.All()[command].Argv()
	if len(argv) == 0 || argv[0] != w.program {
		return nil, fmt.Errorf("%q is not an allowed scanner command", command)
	}
	argv[0] = w.fence.Program
	return w.fence.Start(ctx, sandbox.Command{Argv: argv, Dir: dir, Env: w.env, Input: true, SplitErrors: true})
}
