package compliance

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

const (
	outputName = ".compliance"
	// maxFileSize is the most that is read of an output file or an exported packet.
	maxFileSize = 1 << 30
)

// files holds the contents of files by their paths, which have forward slashes.
type files map[string][]byte

// names returns the paths, sorted.
func (f files) names() []string { return slices.Sorted(maps.Keys(f)) }

// sums returns the SHA-256 of each file by its path.
func (f files) sums() map[string]string {
	sums := map[string]string{}
	for name, data := range f {
		sums[name] = sum(data)
	}
	return sums
}

// under returns the same files inside a folder.
func (f files) under(folder string) files {
	moved := files{}
	for name, data := range f {
		moved[folder+"/"+name] = data
	}
	return moved
}

// outputFolder returns the repository's .compliance or, if inState is set, its stand-in under DRAWBRIDGE_HOME.
func (r *Repo) outputFolder(inState bool) string {
	if inState {
		return filepath.Join(policy.RealPath(r.stateDir), "output")
	}
	return filepath.Join(r.place.Path, outputName)
}

// publish writes a step's files, and then records the step with their hashes on the audit chain. It returns the output
// folder that it used.
func (r *Repo) publish(step string, e event, written files) (folder string, err error) {
	e.InState, err = r.write(written)
	if err != nil {
		return "", err
	}
	e.Files = written.sums()
	return r.outputFolder(e.InState), r.record(step, e)
}

// write puts files in the repository's .compliance. If the policy or the drive forbids that, it puts them in the state
// folder, and inState is true.
func (r *Repo) write(written files) (inState bool, err error) {
	inState = r.policy.CheckWrite(r.outputFolder(false), true) != nil
	if !inState {
		err = r.writeInRepository(written)
		inState = errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
	}
	if inState {
		if err := r.checkRoom(); err != nil {
			return inState, err
		}
		err = r.writeInState(written)
	}
	if err != nil {
		return inState, fmt.Errorf("%s cannot be written: %w", r.outputFolder(inState), err)
	}
	return inState, nil
}

// writeInRepository puts files in .compliance, after a .gitignore that keeps the folder out of git.
func (r *Repo) writeInRepository(written files) error {
	if _, err := nofollow.Stat(filepath.Join(r.outputFolder(false), ".gitignore")); err != nil {
		ignoreAll := files{".gitignore": []byte("*\n")}
		if err := writeBelow(r.place.Path, ignoreAll.under(outputName)); err != nil {
			return err
		}
	}
	return writeBelow(r.place.Path, written.under(outputName))
}

// writeInState puts files in the repository's output folder under DRAWBRIDGE_HOME.
func (r *Repo) writeInState(written files) error {
	if err := os.MkdirAll(r.stateDir, statefile.FolderMode); err != nil {
		return err
	}
	return writeBelow(policy.RealPath(r.stateDir), written.under("output"))
}

// writeBelow writes files below root. It follows no link and replaces each file whole, so nothing is written through a
// link or a hard link that was planted at one of the names.
func writeBelow(root string, written files) error {
	var group errgroup.Group
	for name, data := range written {
		group.Go(func() error {
			dir, err := nofollow.OpenDir(root)
			if err != nil {
				return err
			}
			defer dir.Close()
			return writeIn(dir, name, data)
		})
	}
	return group.Wait()
}

// writeIn writes one file at a slash-separated path in dir, and makes the folders on the way.
func writeIn(dir *nofollow.Dir, name string, data []byte) error {
	first, rest, isNested := strings.Cut(name, "/")
	if !isNested {
		return replaceFile(dir, name, data)
	}
	if err := dir.Mkdir(first, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	sub, err := dir.Sub(first)
	if err != nil {
		return err
	}
	defer sub.Close()
	return writeIn(sub, rest, data)
}

// replaceFile writes data under a temporary name in dir, and then renames it.
func replaceFile(dir *nofollow.Dir, name string, data []byte) error {
	staged := "." + rand.Text()
	file, err := dir.Create(staged, 0o666)
	if err != nil {
		return err
	}
	err = statefile.Fill(file, data)
	if err == nil {
		err = dir.Replace(staged, name)
	}
	if err != nil {
		return errors.Join(err, dir.Remove(staged))
	}
	return dir.Sync()
}

// read returns a file that an event published. It refuses the file if its hash is not the one that the event records.
func (r *Repo) read(e *event, name string) ([]byte, error) {
	path := filepath.Join(r.outputFolder(e.InState), filepath.FromSlash(name))
	file, _, err := nofollow.Open(path, os.O_RDONLY)
	if err != nil {
		return nil, fmt.Errorf("a file that the audit chain records is gone or cannot be read: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize))
	if err == nil && sum(data) != e.Files[name] {
		return nil, policy.Refuse("%s has been changed: its SHA-256 is not the one on the audit chain", path)
	}
	return data, err
}

// readJSON is like read, but decodes the file.
func (r *Repo) readJSON(e *event, name string, into any) error {
	data, err := r.read(e, name)
	if err != nil {
		return err
	}
	return decode(data, into)
}
