package interpret

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// files holds the shell's own redirects, globs and file tests to the policy, where no kernel does.
type files struct {
	policy *policy.Policy
	refuse func(error) error // as in shell
}

// options returns the options that send a runner's use of files through f.
func (f files) options() []interp.RunnerOption {
	return []interp.RunnerOption{
		interp.OpenHandler(f.open),
		interp.ReadDirHandler2(f.readDir),
		interp.StatHandler(f.stat),
	}
}

// resolve returns the real path of a file that the line names, if the policy allows this use of it.
func (f files) resolve(ctx context.Context, path string, use policy.Use) (string, error) {
	if !filepath.IsAbs(path) && !strings.HasPrefix(path, "/") {
		path = interp.HandlerCtx(ctx).Dir + string(filepath.Separator) + path
	}
	place, err := f.policy.Resolve(path, use|policy.AsNamed)
	return place.Path, err
}

// A stream is one of the shell's own, which a redirect must not close.
type stream struct {
	io.Reader
	io.Writer
}

func (stream) Close() error { return nil }

// open opens the file of a redirect. A refusal by the policy ends the line.
func (f files) open(ctx context.Context, path string, flag int, mode os.FileMode) (io.ReadWriteCloser, error) {
	switch hc := interp.HandlerCtx(ctx); {
	case path == "/dev/null", strings.EqualFold(path, os.DevNull):
		return os.OpenFile(os.DevNull, os.O_RDWR, 0)
	case path == "/dev/stdout":
		return stream{Reader: hc.Stdin, Writer: hc.Stdout}, nil
	case path == "/dev/stderr":
		return stream{Reader: hc.Stdin, Writer: hc.Stderr}, nil
	}
	use := policy.Read
	if flag&(os.O_WRONLY|os.O_RDWR) != 0 {
		use = policy.Write
	}
	path, err := f.resolve(ctx, path, use)
	if _, refused := errors.AsType[*policy.Refusal](err); refused {
		return nil, f.refuse(err)
	}
	var file *os.File
	if err == nil {
		file, err = openNoFollow(path, flag, mode)
	}
	if err == nil {
		return file, nil
	}
	if _, isPathError := errors.AsType[*fs.PathError](err); !isPathError {
		err = &fs.PathError{Op: "open", Path: path, Err: err} // Any other kind of error would end the line.
	}
	return nil, err
}

// openNoFollow is os.OpenFile for a path in which no link may be followed.
func openNoFollow(path string, flag int, mode os.FileMode) (file *os.File, err error) {
	err = nofollow.InParent(path, func(dir *nofollow.Dir, name string) (err error) {
		file, _, err = dir.Open(name, flag&^os.O_CREATE)
		if errors.Is(err, fs.ErrNotExist) && flag&os.O_CREATE != 0 {
			file, err = dir.Create(name, mode)
		}
		return err
	})
	return file, err
}

// readDir lists a folder without its denied entries. A folder outside seems empty, and is no error, since a glob also
// reads those on the way to an allowed one.
func (f files) readDir(ctx context.Context, path string) ([]fs.DirEntry, error) {
	path, refusal := f.resolve(ctx, path, policy.Read)
	if refusal == nil {
		entries, err := os.ReadDir(path)
		hides := f.policy.HidesIn(path)
		return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return hides(entry.Name()) }), err
	}
	return nil, nil
}

// stat describes a file, if the policy lets it be read.
func (f files) stat(ctx context.Context, path string, follow bool) (fs.FileInfo, error) {
	use := policy.LinkItself
	if follow {
		use = policy.Read
	}
	place, err := f.resolve(ctx, path, use)
	if err != nil {
		return nil, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return os.Lstat(place)
}
