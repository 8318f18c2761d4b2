// Package jobs keeps the records and the output of commands in DRAWBRIDGE_HOME, where any bridge can read them.
//
// Start with In, which returns a Store. The bridge that runs a job holds it through Store.Create.
// docs/formats.md gives the format.
package jobs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/termtext"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

const (
	// version is that of the format of a record.
	version = 1
	// Of the jobs that have ended, this many of the newest keep their record, and their output.
	keptRecords, keptOutputs = 1000, 30

	recordName, outputName, lockName = "job.json", "output", "lock"
)

// The states of a job.
const (
	Running  = "running"
	Exited   = "exited"
	TimedOut = "timed_out"
	Stopped  = "stopped"
	Lost     = "lost" // It ended when its bridge was killed.
)

// A Record describes a job. It is stored as JSON, so a change that older readers would misread needs a new version.
type Record struct {
	Version int `json:"v"`
	ID      int `json:"id"`
	// Scope is that of the policy under which it ran.
	Scope string `json:"scope"`
	// View is all that it could read. Older records have none.
	View *policy.View `json:"view,omitzero"`
	// Command is redacted and may be cut.
	Command  string    `json:"command"`
	Dir      string    `json:"cwd"`
	State    string    `json:"state"`
	ExitCode *int      `json:"exitCode,omitzero"`
	Cause    string    `json:"cause,omitempty"`
	Started  time.Time `json:"started"`
	Ended    time.Time `json:"ended,omitzero"`
	// Bytes is how much it printed. It is set when the job ends.
	Bytes int64 `json:"bytes"`
	// Changes are the lines that tell what it changed: one for the line itself, and one for what that left running.
	Changes []string `json:"changes,omitempty"`
}

// A Store is the folder of jobs.
type Store string

// StoreIn returns the store in a DRAWBRIDGE_HOME.
func StoreIn(home string) Store { return Store(filepath.Join(home, "jobs")) }

// path returns the path of one of a job's files, or of its folder if the name is empty.
func (s Store) path(id int, name string) string {
	return filepath.Join(string(s), strconv.Itoa(id), name)
}

// IDs returns the jobs' numbers, newest first.
func (s Store) IDs() (ids []int) {
	entries, _ := os.ReadDir(string(s)) // There may have been no job yet.
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	slices.Reverse(ids)
	return ids
}

// Read returns a job's record as it stands. The error is fs.ErrNotExist if there is none.
func (s Store) Read(id int) (r Record, err error) {
	held := s.isHeld(id) // This comes first, since a job is let go only after its last record is written.
	data, err := os.ReadFile(s.path(id, recordName))
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err == nil && r.Version > version {
		const format = "job %d has format version %d and this Drawbridge reads version %d; upgrade Drawbridge"
		err = fmt.Errorf(format, id, r.Version, version)
	}
	if r.State == Running && !held {
		r.State = Lost
		if info, err := os.Stat(s.path(id, outputName)); err == nil {
			r.Bytes = min(info.Size(), headSize) // Where the ring begins is not known.
		}
	}
	return r, err
}

// isHeld reports whether a live bridge holds a job.
func (s Store) isHeld(id int) bool {
	lock := flock.New(s.path(id, lockName), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// A Hold is a bridge's claim on a running job. The system ends it when the bridge dies.
type Hold struct {
	ID    int
	store Store
	lock  *flock.Flock
}

// Create gives a job its number, records it, and moves its output to disk. The number is above r.ID,
// so that a bridge gives none twice even if the store has been removed meanwhile.
func (s Store) Create(r Record, output *Output) (*Hold, error) {
	if err := os.MkdirAll(string(s), statefile.FolderMode); err != nil {
		return nil, err
	}
	ids := s.IDs()
	id, err := s.claimID(slices.Max(append(ids, r.ID)))
	if err != nil {
		return nil, err
	}
	h := &Hold{ID: id, store: s}
	h.lock = flock.New(s.path(h.ID, lockName), flock.SetPermissions(statefile.FileMode))
	if err := errors.Join(h.lock.Lock(), h.write(r), output.moveTo(s.path(h.ID, outputName))); err != nil {
		h.lock.Close()
		return nil, err
	}
	s.prune(ids)
	return h, nil
}

// claimID makes the folder of the first free number above last, and returns that number.
func (s Store) claimID(last int) (int, error) {
	for id := last + 1; ; id++ {
		if err := os.Mkdir(s.path(id, ""), statefile.FolderMode); !errors.Is(err, fs.ErrExist) {
			return id, err
		}
	}
}

// write replaces the job's record.
func (h *Hold) write(r Record) error {
	r.Version, r.ID = version, h.ID
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return statefile.Replace(h.store.path(h.ID, recordName), append(data, '\n'))
}

// Finish writes the last record, and lets the job go.
func (h *Hold) Finish(r Record) error {
	defer h.lock.Close()
	return h.write(r)
}

// prune removes the output, and later the record, of old jobs that have ended. ids are newest first.
func (s Store) prune(ids []int) {
	for rank, id := range ids[min(keptOutputs, len(ids)):] {
		doomed := s.path(id, outputName)
		if keptOutputs+rank >= keptRecords {
			doomed = s.path(id, "")
		}
		if _, err := os.Lstat(doomed); err == nil && !s.isHeld(id) {
			_ = os.RemoveAll(doomed) // If that fails, the next job tries again.
		}
	}
}

// Output returns the output of a job that has ended.
func (s Store) Output(r Record) *Output {
	return &Output{path: s.path(r.ID, outputName), size: r.Bytes}
}

// Tail returns the last of a job's output as plain text, also while another bridge runs it.
func (s Store) Tail(r Record, size int) string {
	output := s.Output(r)
	if info, err := os.Stat(output.path); err == nil && r.State == Running {
		output.size = info.Size()
		if output.size >= headSize+ringSize {
			return "[it has printed too much to be followed from here; read_job gives the latest]"
		}
	}
	data, from, err := output.Read(max(output.size-int64(size), 0), size)
	if err != nil {
		return "[" + err.Error() + "]"
	}
	if _, whole, cut := bytes.Cut(data, []byte("\n")); cut && from > 0 && len(whole) > 0 {
		data = whole
	}
	return termtext.Plain(data, true)
}
