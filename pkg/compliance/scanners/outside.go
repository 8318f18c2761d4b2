package scanners

import (
	"context"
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

const longestReport = 512 << 20

// A yard is a fence for one outside scanner, with a folder for its copies.
type yard struct {
	*scan
	// program is the name of the one program that may run here.
	program string
	fence   *sandbox.ScannerFence
	status  sandbox.Status
	env     []string
}

func (s *scan) openYard(ctx context.Context, command string, folders ...string) (*yard, error) {
	first := commands.All()[command]
	fence, err := s.outside.Open(first.Argv()[0], first.Network, folders...)
	if err != nil {
		return nil, &unrun{Missing, err.Error()}
	}
	y := &yard{scan: s, fence: fence, program: first.Argv()[0]}
	if y.status, err = fence.Status(ctx); err != nil {
		fence.Close()
		return nil, err
	}
	if commands.All()[command].Network {
		y.pass(
			"HTTPS_PROXY",
			"https_proxy",
			"HTTP_PROXY",
			"http_proxy",
			"NO_PROXY",
			"no_proxy",
			"NODE_EXTRA_CA_CERTS",
			"SSL_CERT_FILE",
		)
	}
	return y, nil
}

func (y *yard) close() { y.fence.Close() }

func (y *yard) pass(names ...string) {
	for _, name := range names {
		if value := y.outside.Variable(name); value != "" {
			y.env = append(y.env, name+"="+value)
		}
	}
}

// inside gives a path in the yard as the scanner sees it.
func (y *yard) inside(rel string) string {
	return filepath.Join(y.status.Temp, filepath.FromSlash(rel))
}

func (y *yard) put(rel, content string) error {
	if !filepath.IsLocal(filepath.FromSlash(rel)) {
		return errors.New("its name cannot be copied")
	}
	full := filepath.Join(y.status.TempOutside, filepath.FromSlash(rel))
	if err := os.MkdirAll(filepath.Dir(full), statefile.FolderMode); err != nil {
		return err
	}
	return os.WriteFile(full, []byte(content), statefile.FileMode)
}

// An ending is how a command ended, and what it wrote to standard error.
type ending struct {
	code   int
	errors string
}

func (e ending) lastWords() string {
	lines := strings.Split(strings.TrimSpace(e.errors), "\n")
	return lines[len(lines)-1]
}

// stream runs a command for a file, if any, and hands its output to read.
func (y *yard) stream(ctx context.Context, command, dir, subject string, read func(io.Reader) error) (ending, error) {
	process, err := y.start(ctx, command, dir)
	if err != nil {
		return ending{}, err
	}
	process.Input.Close()
	end, err := attend(ctx, process, read)
	y.mu.Lock()
	defer y.mu.Unlock()
	y.Started = append(y.Started, Started{commands.All()[command], tidyPath(subject), y.status.Mechanism, end.code})
	return end, err
}

// attend sees a process to its end.
func attend(ctx context.Context, process *sandbox.Process, read func(io.Reader) error) (ending, error) {
	const longestErrors = 4 << 20
	defer context.AfterFunc(ctx, process.Kill)()
	defer process.Output.Close()
	errorText, exited := make(chan string), make(chan sandbox.Exit)
	go func() {
		defer process.Errors.Close()
		kept, _ := io.ReadAll(io.LimitReader(process.Errors, longestErrors))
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
	return ending{exit.Code, <-errorText}, errors.Join(err, ctx.Err())
}

func (y *yard) run(ctx context.Context, command, dir, subject string) (output []byte, end ending, err error) {
	end, err = y.stream(ctx, command, dir, subject, func(r io.Reader) (err error) {
		if output, err = io.ReadAll(io.LimitReader(r, longestReport)); len(output) == longestReport {
			return errors.New("its report is over 512 MB")
		}
		return err
	})
	return output, end, err
}

// askVersion takes the last word of the first line.
func (y *yard) askVersion(ctx context.Context, command string) {
	output, _, _ := y.run(ctx, command, y.inside(""), "")
	first, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	y.Version = tidy(first[strings.LastIndex(first, " ")+1:])
}

// start starts one of the listed commands of the yard's program, with its errors apart from its output.
func (y *yard) start(ctx context.Context, command, dir string) (*sandbox.Process, error) {
	argv := commands.All()[command].Argv()
	if len(argv) == 0 || argv[0] != y.program {
		return nil, fmt.Errorf("%q is not an allowed scanner command", command)
	}
	argv[0] = y.fence.Program
	return y.fence.Start(ctx, sandbox.Command{Argv: argv, Dir: dir, Env: y.env, Input: true, SplitErrors: true})
}
