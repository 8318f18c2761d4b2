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

// files holds what the shell itself opens to the policy, where no kernel does.
type files struct{ policy *policy.Policy }

func (f files) options() []interp.RunnerOption {
	return []interp.RunnerOption{
		interp.OpenHandler(f.open),
		interp.ReadDirHandler2(f.readDir),
		interp.StatHandler(f.stat),
	}
}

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

func (f files) open(ctx context.Context, path string, flag int, mode os.FileMode) (io.ReadWriteCloser, error) {
	switch hc := interp.HandlerCtx(ctx); {
	case path == "/dev/null", strings.EqualFold(path, os.DevNull):
		return os.OpenFile(os.DevNull, os.O_RDWR, 0)
	case path == "/dev/stdout":
		return stream{hc.Stdin, hc.Stdout}, nil
	case path == "/dev/stderr":
		return stream{hc.Stdin, hc.Stderr}, nil
	}
	use := policy.Read
	if flag&(os.O_WRONLY|os.O_RDWR) != 0 {
		use = policy.Write
	}
	path, err := f.resolve(ctx, path, use)
	if _, refused := errors.AsType[*policy.Refusal](err); refused {
		refuse(err)
	}
	var file *os.File
	if err == nil {
		err = nofollow.InParent(path, func(dir *nofollow.Dir, name string) (err error) {
			if file, _, err = dir.Open(
				name,
				flag&^os.O_CREATE,
			); errors.Is(err, fs.ErrNotExist) &&
				flag&os.O_CREATE != 0 {
				file, err = dir.Create(name, mode)
			}
			return err
		})
	}
	if _, named := errors.AsType[*fs.PathError](err); err != nil && !named {
		err = &fs.PathError{Op: "open", Path: path, Err: err} // any other kind would end the line
	}
	if err != nil {
		return nil, err
	}
	return file, nil
}

// readDir shows a folder outside as empty, since a glob also reads those on the way to an allowed one.
func (f files) readDir(ctx context.Context, path string) ([]fs.DirEntry, error) {
	path, refusal := f.resolve(ctx, path, policy.Read)
	if refusal == nil {
		entries, err := os.ReadDir(path)
		hides := f.policy.HidesIn(path)
		return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return hides(entry.Name()) }), err
	}
	return nil, nil
}

func (f files) stat(ctx context.Context, path string, follow bool) (fs.FileInfo, error) {
	use := policy.Itself
	if follow {
		use = policy.Read
	}
	place, err := f.resolve(ctx, path, use)
	if err != nil {
		return nil, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return os.Lstat(place)
}
