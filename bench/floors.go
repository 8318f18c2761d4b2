package main

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// floorSuite times the work that some calls cannot do without, in a bare loop with no protocol, policy or audit.
func floorSuite() suite {
	return suite{name: "floors", servers: []server{{name: "A bare loop"}}, rows: []row{
		{name: "Sync a record, and replace 2,000 lines durably", unit: "ms", samples: 100, prepare: bareEdit},
		{name: "Run the pipeline's three programs, with no shell", unit: "ms", samples: 50, prepare: barePipeline},
		{name: "Check the times of each file in Go's source", unit: "ms", samples: 10, prepare: bareCheck},
		{name: "Pass 1 MB through another process", unit: "ms", samples: 20, prepare: bareHop},
	}}
}

// timed returns the sampler that times some work.
func timed(work func() error) sampler {
	return func() (float64, error) {
		began := time.Now()
		err := work()
		return millis(time.Since(began), err)
	}
}

func bareEdit(s *subject) (sampler, error) {
	content := []byte(code(1, func(written, _ int) bool { return written == 2_000 }))
	path, record := filepath.Join(s.work, "edited"), filepath.Join(s.home, "record")
	write := func(path string, flag int, data []byte) error {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, 0o600)
		if err != nil {
			return err
		}
		return statefile.Fill(file, data)
	}
	return timed(func() error {
		return errors.Join(write(record, os.O_APPEND, content[:300]), write(path+".new", os.O_EXCL, content),
			os.Rename(path+".new", path), statefile.SyncFolder(s.work))
	}), nil
}

func barePipeline(*subject) (sampler, error) {
	return timed(func() error {
		seq, sort, head := exec.Command("seq", "500"), exec.Command("sort", "-rn"), exec.Command("head", "-1")
		sort.Stdin, _ = seq.StdoutPipe() // A failure shows in the start.
		head.Stdin, _ = sort.StdoutPipe()
		if err := errors.Join(seq.Start(), sort.Start(), head.Run()); err != nil {
			return err
		}
		_ = sort.Wait() // head may have left before it was done.
		return seq.Wait()
	}), nil
}

func bareCheck(s *subject) (sampler, error) {
	names := map[string][]string{}
	err := filepath.WalkDir(s.goSource, func(path string, entry fs.DirEntry, err error) error {
		names[filepath.Dir(path)] = append(names[filepath.Dir(path)], entry.Name())
		return err
	})
	return timed(func() error {
		var folders errgroup.Group
		folders.SetLimit(runtime.GOMAXPROCS(0) * 4)
		for folder, entries := range names {
			folders.Go(func() error {
				return nofollow.InParent(filepath.Join(folder, entries[0]), func(dir *nofollow.Dir, _ string) error {
					for _, name := range entries {
						if _, err := dir.Stat(name); err != nil {
							return err
						}
					}
					return nil
				})
			})
		}
		return folders.Wait()
	}), err
}

func bareHop(s *subject) (sampler, error) {
	cat, message := exec.Command("cat"), make([]byte, 1<<20)
	in, inErr := cat.StdinPipe()
	out, outErr := cat.StdoutPipe()
	s.others = append(s.others, cat)
	return timed(func() error {
		var sending errgroup.Group
		sending.Go(func() error {
			_, err := in.Write(message)
			return err
		})
		_, err := io.CopyN(io.Discard, out, int64(len(message)))
		return errors.Join(err, sending.Wait())
	}), errors.Join(inErr, outErr, cat.Start())
}
